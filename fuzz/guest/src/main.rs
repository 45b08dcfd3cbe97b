#![no_main]

#[global_allocator]
static MEMORY: fuzz_harness::LimitedMemory = fuzz_harness::LimitedMemory;

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_harness::try_input(fuzz_guest::TARGETS, input));
