# For the tests of OTF2.

# make_otf2 RANKS ITERATIONS: traces.otf2 and its files, in both plain/ and src/.
make_otf2() {
    mkotf2 plain "$@"
    cp -r plain/. src
}

# make_otf2_corners ROUNDS: run.otf2 and its files, likewise.
make_otf2_corners() {
    mkotf2corners plain "$@"
    cp -r plain/. src
}

# assert_like_otf2_print PLAIN_ANCHOR: each event's time, kind, name and peer.
assert_like_otf2_print() {
    python3 "$BATS_TEST_DIRNAME/helpers/otf2_check.py" print mnt "$1"
}
