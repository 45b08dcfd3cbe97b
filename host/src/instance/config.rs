//! How wasmtime is set up, and why.

use serde::{Deserialize, Serialize};
use wasmtime::{
    Config, Enabled, Engine, OptLevel, PoolingAllocationConfig, RegallocAlgorithm, Result, Strategy, WasmFeatures,
};

const MIB: usize = 1 << 20;
/// The guest watches its own stack, in linear memory. Native frames can be several times larger.
const WASM_STACK: usize = 14 * MIB;
/// What the guard regions for one memory take, with room for the rest of the process.
#[cfg(unix)]
const ADDRESS_SPACE_FOR_GUARDS: u64 = 16 << 30;

/// What turns WebAssembly into native code. An engine can load only what its own compiler made.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Compiler {
    /// Cranelift, which makes the fastest code.
    Optimizing,
    /// Winch, which makes the same checks in slower code, in one pass.
    Baseline,
}

impl Compiler {
    /// Where Cranelift is itself not optimised, it takes minutes over the guest. Winch knows only these two CPUs.
    pub fn for_this_build() -> Self {
        let has_baseline = match std::env::consts::ARCH {
            #[cfg(target_arch = "x86_64")]
            "x86_64" => std::is_x86_feature_detected!("avx2"),
            architecture => architecture == "aarch64",
        };
        if cfg!(unoptimized) && has_baseline { Self::Baseline } else { Self::Optimizing }
    }
}

fn base(compiler: Compiler) -> Config {
    let mut config = Config::new();
    config.strategy(match compiler {
        Compiler::Optimizing => Strategy::Cranelift,
        Compiler::Baseline => Strategy::Winch,
    });
    // Only what the guest is compiled with. Relaxed SIMD would also make replay depend on the CPU.
    let used = WasmFeatures::WASM2.difference(WasmFeatures::GC_TYPES) | WasmFeatures::EXTENDED_CONST;
    config.wasm_features(WasmFeatures::all().difference(used), false);
    // Every 32-bit address lands in the memory's own reservation, and a guard lies on each side of
    // that, the lower one in case the compiler should sign-extend an address.
    config.memory_reservation(4 << 30).memory_guard_size(32 * MIB as u64).guard_before_linear_memory(true);
    // These are wasmtime's defaults, named so that a new default cannot turn them off.
    enable_flags(&mut config, ["enable_heap_access_spectre_mitigation", "enable_table_access_spectre_mitigation"]);
    // The bits of a NaN are the one thing left that could differ between a run and its replay.
    config.cranelift_nan_canonicalization(true);
    // Stops a guest that never polls, and lets a busy one share an async runtime's thread.
    config.epoch_interruption(true);
    config.max_wasm_stack(WASM_STACK).async_stack_size(WASM_STACK + 2 * MIB);
    // A trap discards the instance, and nothing reads these.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    // Only a profiler reads these, and they would add to every download.
    config.debug_symbols(option_env!("WARDIAN_GUEST_NAMES").is_some());
    // Registering unwind tables would take most of the time of loading the guest. Windows needs them.
    config.native_unwind_info(cfg!(windows));
    // Without this, memory that is mostly stack would be copied at each start instead of mapped.
    config.memory_guaranteed_dense_image_size(64 * MIB as u64);
    config
}

fn enable_flags(config: &mut Config, flags: impl IntoIterator<Item = impl AsRef<str>>) {
    for flag in flags {
        #[allow(unsafe_code, reason = "wasmtime cannot know what a flag does")]
        // SAFETY: ours only add checks or choose instructions, and loading refuses code that the CPU cannot run.
        unsafe {
            config.cranelift_flag_enable(flag.as_ref())
        };
    }
}

/// Memory checked by explicit bounds instead of guard regions: slower, but small.
fn make_compact(config: &mut Config) {
    config.memory_reservation(0).memory_reservation_for_growth(64 * MIB as u64).memory_guard_size(64 << 10);
}

#[cfg(unix)]
fn address_space_is_capped() -> bool {
    rustix::process::getrlimit(rustix::process::Resource::As).current.is_some_and(|cap| cap < ADDRESS_SPACE_FOR_GUARDS)
}

#[cfg(not(unix))]
fn address_space_is_capped() -> bool {
    false
}

/// A pool of memory, with its number of slots.
#[derive(Clone, Copy)]
pub(crate) enum Pool {
    /// A free slot keeps its pages, so that the next instance starts sooner.
    Warm(u32),
    /// A free slot gives its pages back to the system.
    Cold(u32),
}

pub(crate) fn running_engine(compiler: Compiler, pool: Option<Pool>) -> Result<Engine> {
    let mut config = base(compiler);
    if address_space_is_capped() {
        make_compact(&mut config);
        return Engine::new(&config);
    }
    let Some(pool) = pool else { return Engine::new(&config) };
    // A pool that cannot be reserved costs only speed: the same compiled code runs without one.
    Engine::new(&pooled(config.clone(), pool)).or_else(|_| Engine::new(&config))
}

/// For running the guest's initialisation once, where only the time to compile matters.
pub(super) fn initializing_engine() -> Result<Engine> {
    let mut config = base(Compiler::for_this_build());
    config.cranelift_opt_level(OptLevel::None).cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
    if address_space_is_capped() {
        make_compact(&mut config);
    }
    Engine::new(&config)
}

/// For compiling code that other machines will run. On x86-64 it needs x86-64-v3, which CPUs have had since 2015.
pub(crate) fn portable_engine() -> Result<Engine> {
    let system = match std::env::consts::OS {
        "macos" => "apple-darwin",
        "windows" => "pc-windows-msvc",
        _ if cfg!(target_env = "musl") => "unknown-linux-musl",
        _ => "unknown-linux-gnu",
    };
    let mut config = base(Compiler::Optimizing);
    // Naming a target stops wasmtime from using all that this CPU has.
    config.target(&format!("{}-{system}", std::env::consts::ARCH))?;
    if cfg!(target_arch = "x86_64") {
        let features = ["sse3", "ssse3", "sse41", "sse42", "popcnt", "avx", "avx2", "fma", "bmi1", "bmi2", "lzcnt"];
        enable_flags(&mut config, features.map(|feature| format!("has_{feature}")));
    }
    Engine::new(&config)
}

fn pooled(mut config: Config, kind: Pool) -> Config {
    let (Pool::Warm(slots) | Pool::Cold(slots)) = kind;
    // One more, for reading the pristine memory.
    let slots = slots.saturating_add(1);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(slots).total_memories(slots).total_tables(slots).total_stacks(slots);
    pool.max_memory_size(u32::MAX as usize).table_elements(1 << 16).max_core_instance_size(4 * MIB);
    // A slot is wiped before it is reused. Where the kernel can say which pages were touched,
    // overwriting just those is cheaper than unmapping them; elsewhere, all are unmapped.
    if matches!(kind, Pool::Warm(_)) && PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes).linear_memory_keep_resident(MIB).table_keep_resident(MIB);
    }
    // WebAssembly has no way to address native stacks, so they are wiped only to free their pages.
    config.async_stack_zeroing(matches!(kind, Pool::Cold(_))).allocation_strategy(pool);
    config
}
