#![no_main]

#[global_allocator]
static MEMORY: fuzz_harness::LimitedMemory = fuzz_harness::LimitedMemory;

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_harness::try_input(fuzz_host::TARGETS, input));

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz_harness::insert_extreme(&mut buffer[..max_size], size, seed)
        .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(buffer, size, max_size))
});
