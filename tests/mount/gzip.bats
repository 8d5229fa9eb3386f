#!/usr/bin/env bats
# gzip in the forms that real writers give it.
# bats file_tags=inflater

load helpers/common

@test "sizes around a page, a window and a chunk" {
    for size in 0 1 4095 4096 4097 32768 131072 $((MIB - 1)) "$MIB" $((MIB + 1)); do
        make_gz "$size" "$size"
    done
    assert_decodes
}

# bats test_tags=slow
@test "stored, fixed and dynamic blocks" {
    make_text best $((2 * MIB))
    gzip -9 <plain/best >src/best.gz
    cp src/best.gz plain/stored
    gzip <plain/stored >src/stored.gz
    make_gz fixed 30
    assert_decodes
}

@test "a header with an extra field, a name, a comment and a checksum" {
    make_text a 5000
    printf '\x1f\x8b\x08\x1e\0\0\0\0\0\x03\x06\0XY\x02\0..other-name\0comment\0' >header
    gzip <header | tail -c 8 >header-trailer
    { cat header && head -c 2 header-trailer && gzip -n <plain/a | tail -c +11; } >src/a.gz
    gzip -t src/a.gz
    assert_decodes
}

@test "many members, some of them empty" {
    make_text a $((3 * MIB))
    split -b 70001 --filter='gzip -1; gzip </dev/null' plain/a >src/a.gz
    assert_decodes
}

# bats test_tags=slow
@test "members so short that one read spans many steps" {
    make_text a 6000
    split -b 61 --filter='gzip -1' plain/a >src/a.gz
    for file in {plain/a,src/a.gz}{,,,,,,}; do
        cat "$file" "$file" >doubled
        mv doubled "$file"
    done
    assert_decodes
    tracemount --cat src files/a | cmp - plain/a
}

@test "zero padding after the last member" {
    for padding in 1 511 $((3 * MIB)); do
        make_gz "$padding" 100000
        truncate -s "+$padding" "src/$padding.gz"
    done
    assert_decodes
}

@test "zero padding between members" {
    make_text a 300000
    split -b 100000 --filter='gzip -1; head -c 700 /dev/zero' plain/a >src/a.gz
    assert_decodes
}

# bats test_tags=slow
@test "a file larger than memory" {
    make_gz a $((24 * MIB))
    assert_decodes --memory 16M
}

# bats test_tags=slow
@test "one member of more than 4 GiB" {
    echo 'the end' | mkhuge 4097 >src/huge.gz
    mount_trace src
    assert_equal "$(size_of mnt/files/huge)" $((4097 * MIB + 8))
    { head -c 5000 /dev/zero && echo 'the end'; } >expected_output
    tail -c 5008 mnt/files/huge | cmp - expected_output
    cmp -i $((4096 * MIB - 5000)):0 -n 10000 mnt/files/huge /dev/zero
    assert_no_damage
    assert_memory_within 256 1
}
