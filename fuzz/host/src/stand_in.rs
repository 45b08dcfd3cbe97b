//! A guest that has been taken over: its first script is the list of reports that it will send.

use std::sync::LazyLock;

use wardian::{Engine, Script};

/// The script lies just before the last 34 bytes of the first step, and is read from its end. Each report comes before
/// its length; a length of zero stands for ever after for "exited with 0". The cursor is above the stack, to be saved.
const GUEST: &str = r#"(module
  (import "wardian" "send" (func $send (param i32 i32)))
  (import "wardian" "receive" (func $receive (param i32 i32)))
  (memory (export "memory") 66)
  (data (i32.const 16) "\00\02\00\00")
  (func (export "wizer-initialize"))
  (func (export "step") (param $length i32) (local $cursor i32)
    (local.set $cursor (i32.load (i32.const 0x400000)))
    (if (i32.eqz (local.get $cursor)) (then
      (call $receive (i32.const 0x400010) (local.get $length))
      (local.set $cursor (i32.add (i32.const 0x400010) (i32.sub (local.get $length) (i32.const 34))))))
    (local.set $length (i32.load (i32.sub (local.get $cursor) (i32.const 4))))
    (if (local.get $length)
      (then
        (local.set $cursor (i32.sub (local.get $cursor) (i32.add (local.get $length) (i32.const 4))))
        (call $send (local.get $cursor) (local.get $length)))
      (else (call $send (i32.const 16) (i32.const 4))))
    (i32.store (i32.const 0x400000) (local.get $cursor))))"#;

pub fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let wasm = wat::parse_str(GUEST).unwrap();
        Engine::builder().max_sandboxes(4).cache_directory(None).guest_wasm(&wasm).build().unwrap()
    });
    &ENGINE
}

pub fn script(reports: &[Vec<u8>]) -> Script {
    let framed = reports.iter().rev().flat_map(|report| [&report[..], &(report.len() as u32).to_le_bytes()].concat());
    Script::sh(Vec::from_iter([0; 4].into_iter().chain(framed)))
}
