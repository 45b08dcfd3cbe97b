//! A guest that searches all its memory for what the last tenant left, and then leaves the same.

use wardian::Engine;
use wardian_protocol::{Outcome, Report, State, encode};

/// Holds one sandbox at a time. Its runs end with 1 if they find the marker. Each grows its memory
/// by `pages`, and marks every `stride`th byte's word.
pub fn engine(pages: u32, stride: u32) -> Result<Engine, Box<dyn std::error::Error>> {
    let report = encode(&Report { requests: Vec::new(), state: State::Done(Outcome::Exited(0)) });
    let (data, length) = (report.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>(), report.len());
    let wasm = wat::parse_str(format!(
        r#"(module (import "wardian" "send" (func $send (param i32 i32)))
             (memory (export "memory") 80) (data (i32.const 8) "{data}") (data (i32.const 4200000) "mapped from the image")
             (func (export "wizer-initialize"))
             (func (export "step") (param i32) (local $at i32)
               (drop (memory.grow (i32.const {pages})))
               (local.set $at (i32.const 64))
               (loop
                 (if (i64.eq (i64.load (local.get $at)) (i64.const 0x5ec2e75ec2e7))
                   (then (i32.store8 (i32.const {status}) (i32.const 1))))
                 (if (i32.eq (i32.rem_u (local.get $at) (i32.const {stride})) (i32.const 64))
                   (then (i64.store (local.get $at) (i64.const 0x5ec2e75ec2e7))))
                 (local.set $at (i32.add (local.get $at) (i32.const 8)))
                 (br_if 0 (i32.lt_u (local.get $at) (i32.shl (memory.size) (i32.const 16)))))
               (call $send (i32.const 8) (i32.const {length}))))"#,
        status = 8 + length - 1,
    ))?;
    Ok(Engine::builder().max_sandboxes(1).cache_directory(None).guest_wasm(&wasm).build()?)
}

/// Slots are wiped in one way when few pages were touched, and in another when many were.
pub const SHAPES: [(u32, u32); 3] = [(0, 1 << 17), (8, 1 << 17), (64, 4096)];
