#!/usr/bin/env bats
# An old compiler gets one message, which says how to get a new one without root.
# bats file_tags=no-asan

load helpers/common

# Writes old-cc, which is the system's compiler posing as GCC 12.
make_old_compiler() {
    cat >old-cc <<'SCRIPT'
#!/bin/sh
[ "$1" != -dumpversion ] || exec echo 12
exec cc -w -U__GNUC__ -D__GNUC__=12 "$@"
SCRIPT
    chmod +x old-cc
}

@test "CMake refuses GCC 12 with one error" {
    make_old_compiler
    run env CC="$WORK/old-cc" cmake -S "$BATS_TEST_DIRNAME/../.." -B build
    assert_equal "$status" 1
    assert_equal "$(grep -c '^CMake Error' <<<"$output")" 1
    [[ $output == *"GNU 12."*"needs GCC 16"*"micromamba create"* ]] || fail "unexpected output: $output"
}

@test "scripts/install-packages refuses GCC 12" {
    make_old_compiler
    run env CC="$WORK/old-cc" "$BATS_TEST_DIRNAME/../../scripts/install-packages" build
    assert_equal "$status" 1
    [[ $output == "Found $WORK/old-cc 12."*"needs GCC 16"*"micromamba create"* ]] || fail "unexpected output: $output"
}
