#!/usr/bin/env bats
# What several killed runs leave in one folder is several traces, and each can be named.
# bats file_tags=no-asan

load helpers/common

# write_killed STUB TICKS_PER_SECOND SECONDS: one call of solver_STUB.
write_killed() {
    printf 'DTR%x\nDP1NM"Process 0"\nDF1G0NM"solver_%s"\n' "$2" "$1" >"src/$1.0.def"
    printf '0\n*1\nE1\n%x\n*1\nL1\n' $(($2 * $3)) | gzip >"src/$1.1.events.gz"
}

# assert_only_call NAME SECONDS
assert_only_call() {
    assert_names mnt/ranks 0.events
    assert_matches "$(tail -n +2 mnt/summary/profile.tsv)" "^[^"$'\n'"]*$1\s.*\s$2(\.0+)?\s[^"$'\n'"]*\$"
}

assert_several() {
    ls mnt/ranks | assert_lines
    [ ! -e mnt/summary/profile.tsv ]
    assert_matches "$(<log)" "$1"
}

@test "two killed OTF runs are not merged, and the master that one lacks names it" {
    write_killed a 1000 5
    write_killed a.b 1000000 7
    mount_trace src 2>log
    assert_several '2 traces.*--trace PATH: a\.b\.otf, a\.otf$'
    assert_names mnt/files a.0.def a.1.events a.b.0.def a.b.1.events
    remount_trace src/a.otf
    assert_names mnt/files a.0.def a.1.events
    assert_only_call solver_a 5
    remount_trace --salvage src/a.b.otf
    assert_only_call solver_a.b 7
    assert_equal "$(<mnt/files/a.b.otf)" 1:1
}

@test "a killed OTF run beside a finished one is a second trace" {
    write_killed a 1000 5
    write_killed b 1000000 7
    echo 1:1 >src/b.otf
    mount_trace src 2>log
    assert_several '2 traces.*--trace PATH: a\.otf, b\.otf$'
    remount_trace src/a.otf
    assert_only_call solver_a 5
}

@test "a killed OTF run takes no other's definitions" {
    write_killed a 1000 5
    write_killed b 1000000 7
    write_killed c 10 9
    rm src/[ac].1.events.gz
    mount_trace src
    assert_only_call solver_b 7
}

@test "--salvage gives each killed OTF run its own master" {
    printf '0\n*2\n' >src/a.1.events
    printf '0\n*1\n' >src/a.3.events
    printf '0\n*2\n' >src/a.2.2.events
    mount_trace --salvage src 2>log
    assert_several '2 traces'
    assert_equal "$(<mnt/files/a.otf)" $'1:2\n3:1'
    assert_equal "$(<mnt/files/a.2.otf)" 2:2
}

@test "the per-process logs of two CLOG2 runs are not merged, and their start names one" {
    for rank in 0 1; do
        mkclog2 "src/clog2_Ab3dEf_taskID=00000$rank" 2 20 1 1024 "$rank"
    done
    mount_trace src
    cp -r mnt/ranks alone
    for rank in 0 1 2; do
        mkclog2 "src/clog2_Zy9xWv_taskID=00000$rank" 3 30 1 1024 "$rank"
    done
    gzip src/clog2_Zy9xWv*
    remount_trace src 2>log
    assert_several '2 traces.*--trace PATH: clog2_Ab3dEf, clog2_Zy9xWv$'
    remount_trace src/clog2_Ab3dEf
    assert_same_tree mnt/ranks alone
    remount_trace src/clog2_Zy9xWv
    assert_names mnt/ranks {0..2}.clog2
    assert_no_damage
}

@test "a name that no run has is a missing file" {
    write_killed a 1000 5
    touch src/b.0.def
    for name in b.otf clog2_Ab3dEf a; do
        assert_refused "$name: No such file" "src/$name"
    done
}
