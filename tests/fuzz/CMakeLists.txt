# Every build compiles the fuzzers. Only that of scripts/fuzz, which has libFuzzer, links them.
add_library(fuzz_sources OBJECT harness.c index.c trace.c)
target_link_libraries(fuzz_sources PRIVATE tracemount_core)

if(TRACEMOUNT_SANITIZE MATCHES fuzzer)
    foreach(name index trace)
        add_executable(fuzz_${name} ${name}.c harness.c)
        target_link_libraries(fuzz_${name} PRIVATE tracemount_core -fsanitize=fuzzer)
    endforeach()
endif()
