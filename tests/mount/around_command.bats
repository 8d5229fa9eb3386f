#!/usr/bin/env bats
# tracemount SOURCE -- COMMAND: a mount that lives as long as COMMAND.
# shellcheck disable=SC2016 # COMMAND's own shell expands these.
# bats file_tags=no-asan

load helpers/common

# around ARGUMENT...: the source's full path marks tracemount's processes as this test's.
around() {
    "${AS[@]}" tracemount "$WORK/src" -- "$@" 3>&-
}

# start_around SCRIPT: in the background, until SCRIPT calls `ready`. Sets TRACEMOUNT_PID, COMMAND_PID and FOLDER.
start_around() {
    rm -f started
    in_background "${AS[@]}" tracemount "$WORK/src" -- \
        sh -c 'ready() { echo "$$ $TRACEMOUNT_DIR" >started; }; '"$1"
    TRACEMOUNT_PID=$!
    eventually test -s started
    read -r COMMAND_PID FOLDER <started
    BACKGROUND+=("$COMMAND_PID")
}

assert_ends_with() {
    local actual=0
    wait "$TRACEMOUNT_PID" || actual=$?
    assert_equal "$actual" "$1"
}

nothing_is_left_of() {
    ! is_mounted_anywhere "$1" && ! pgrep -f "$WORK/src|$1" >/dev/null
}

reads_the_tree() {
    around cmp '{}/ranks/0.log' plain/rank-0000.log
    folder=$(around sh -c 'diff -rq "$TRACEMOUNT_DIR/files" plain && echo "$TRACEMOUNT_DIR"')
    [[ $folder == /* && ! -e $folder ]]
    eventually nothing_is_left_of "$folder"
}

@test "COMMAND reads the tree, and then the mount and its folder are gone" {
    make_gz_ranks 3 300000
    for_each_way reads_the_tree
}

@test "every {} is replaced, and the other arguments arrive as they are" {
    make_gz rank-0.log 5000
    around sh -c 'printf "%s\n" "$TRACEMOUNT_DIR" "$@"' sh '{}' '--in={}/a:{}/b' '' 'two words' '{' -- -h >arguments
    folder=$(head -n 1 arguments)
    printf '%s\n' "$folder" "$folder" "--in=$folder/a:$folder/b" '' 'two words' '{' -- -h | diff - arguments
}

@test "{{}} gives COMMAND a literal {}" {
    make_gz rank-0.log 5000
    assert_equal "$(around echo '{{}}' 'a{{}}{{}}b' '{"a":{{}}}' '{{' '}}')" '{} a{}{}b {"a":{}} {{ }}'
    around find '{}/ranks' -type f -exec cat '{{}}' + | cmp - plain/rank-0.log
}

keeps_its_identity() {
    local describe='id -u; id -g; pwd; umask; ulimit -n; ls /proc/self/fd; while read -r key value; do
        case $key in CapEff: | CapAmb: | SigBlk: | SigIgn:) echo "$key $value" ;; esac; done </proc/self/status'
    around sh -c "$describe" >inside
    "${AS[@]}" sh -c "$describe" 3>&- >outside
    diff inside outside
    "${AS[@]}" id -u >expected_output
    around stat -c %u '{}/ranks/0.log' | diff - expected_output
}

@test "COMMAND keeps the user's ids, folder, limits, signals and descriptors, and gains no capability" {
    make_gz rank-0.log 5000
    ulimit -S -n 512
    for_each_way keeps_its_identity
}

@test "COMMAND has standard input, output and error to itself" {
    make_gz rank-0.log 300000
    assert_exit 0 '^complaint$' around sh -c 'cat; echo complaint >&2' <plain/rank-0.log
    assert_same stdout plain/rank-0.log
}

@test "COMMAND can read the terminal" {
    make_gz rank-0.log 5000
    echo typed | timeout 20 script -qec "tracemount src -- sh -c 'head -n 1 /dev/tty >heard'" /dev/null >/dev/null
    assert_equal "$(<heard)" typed
}

gives_the_status() {
    assert_exit 0 '^$' around sh -c :
    assert_exit 42 '^$' around sh -c 'exit 42'
    assert_exit 126 'rank-0.log.*Permission denied' around plain/rank-0.log
    assert_exit 127 no-such-command around ./no-such-command
    assert_exit 143 '' around sh -c 'kill -TERM $$'
}

@test "the status is COMMAND's, as a shell would give it" {
    make_gz rank-0.log 5000
    for_each_way gives_the_status
}

@test "the status is COMMAND's where SIGCHLD is ignored" {
    make_gz rank-0.log 5000
    assert_exit 42 '^$' timeout 20 env --ignore-signal=CHLD tracemount src -- sh -c 'exit 42'
}

@test "success after meeting damage is status 3" {
    make_cut_gz cut.log
    make_gz sound.log 5000
    for _ in cold indexed; do
        assert_exit 3 cut.log around sh -c 'cat {}/files/cut.log 2>/dev/null; true'
    done
    assert_exit 42 cut.log around sh -c 'cat {}/files/cut.log 2>/dev/null; exit 42'
}

@test "damage that COMMAND never met leaves its status alone" {
    make_gz a.log 5000
    make_cut_gz cut.log
    # The idle mount's indexer comes upon it.
    assert_exit 0 '' around timeout 30 sh -c 'cat {}/files/a.log
        until tracemount --status {} | grep -q ^damaged; do sleep 0.1; done'
}

# bats test_tags=slow
@test "nor does damage that only the kernel's read-ahead met" {
    mkdata text 1 $((200 * KIB)) | gzip >whole.gz
    # The damage lands in the first read-ahead, in a later one, and in one of a single page.
    for cut in $(seq 2000 500 9000); do
        head -c "$cut" whole.gz >src/cut.log.gz
        good=$(zcat src/cut.log.gz 2>/dev/null | wc -c) || true
        ((good > 4200)) || continue
        assert_exit 0 '' around head -c 10 '{}/files/cut.log'
        assert_exit 0 '' around dd 'if={}/files/cut.log' bs=4096 count=$(((good - 100) / 4096))
        assert_exit 3 cut.log around sh -c '! dd if={}/files/cut.log bs=4096'
    done
    assert_number "$good" -gt $((20 * KIB))
}

@test "success after damage is status 3 for a tiny file, and for a reader with O_DIRECT" {
    mkdata text 1 2000 | gzip | head -c -20 >src/tiny.log.gz
    make_cut_gz cut.log
    assert_exit 3 tiny.log around sh -c '! cat {}/files/tiny.log'
    assert_exit 3 cut.log around sh -c '! dd if={}/files/cut.log iflag=direct bs=64K'
}

@test "success after EIO from a changed source is status 1, however the file was read" {
    for flag in direct fullblock; do
        make_plain a $((8 * MIB))
        assert_exit 1 'Input/output error' around sh -c "head -c 10 {}/files/a && truncate -s 100 src/a &&
            ! dd if={}/files/a iflag=$flag bs=64K skip=64"
    done
}

@test "otfprint's success on a cut trace is status 3" {
    make_otf 2 2000
    assert_exit 0 '' around otfprint '{}/files/run.otf'
    truncate -s -1001 src/run.2.events.z
    assert_exit 3 run.2.events around otfprint '{}/files/run.otf'
}

@test "COMMAND does not run without a mount" {
    assert_exit 1 nowhere tracemount nowhere -- touch ran
    [ ! -e ran ]
    assert_exit 2 . tracemount src --
}

@test "what was learnt is saved" {
    make_gz_ranks 4 100000
    around diff -rq '{}/files' plain
    assert_indexed
}

passes_signals_on() {
    local signal
    for signal in HUP INT TERM USR1 USR2; do
        start_around "trap 'cmp {}/ranks/0.log plain/rank-0.log && exit 42' $signal; ready
            while sleep 0.02; do :; done"
        kill "-$signal" "$TRACEMOUNT_PID"
        assert_ends_with 42
        eventually nothing_is_left_of "$FOLDER"
    done
}

# bats test_tags=slow
@test "signals are passed on, and the mount serves COMMAND's handler" {
    make_gz rank-0.log 5000
    for_each_way passes_signals_on
}

# killing_leaves_nothing: of the process whose id is in the variable that VICTIM names.
killing_leaves_nothing() {
    start_around 'exec <{}/ranks/0.log; ready; exec sleep 600'
    kill -KILL "${!VICTIM}"
    assert_ends_with 137
    eventually has_ended "$COMMAND_PID"
    eventually nothing_is_left_of "$FOLDER"
}

@test "kill -9 of COMMAND leaves no mount and no process" {
    make_gz rank-0.log 5000
    VICTIM=COMMAND_PID for_each_way killing_leaves_nothing
}

@test "kill -9 of tracemount leaves no mount and no process" {
    make_gz rank-0.log 5000
    VICTIM=TRACEMOUNT_PID for_each_way killing_leaves_nothing
}

dies_during_a_request() {
    start_around 'ready; exec stat {}/files/huge'
    eventually grep -qx stat "/proc/$COMMAND_PID/comm"
    kill -KILL "$TRACEMOUNT_PID"
    eventually has_ended "$COMMAND_PID"
    eventually nothing_is_left_of "$FOLDER"
}

@test "nor does it while COMMAND waits for a size" {
    make_endless_gz huge
    for_each_way dies_during_a_request
}

outlasts_no_straggler() {
    start_around 'exec 4<{}/ranks/0.log; sleep 600 & echo $! >straggler; ready'
    BACKGROUND+=("$(<straggler)")
    eventually has_ended "$TRACEMOUNT_PID"
    assert_ends_with 0
    eventually nothing_is_left_of "$FOLDER"
}

@test "a child that COMMAND leaves with a file open does not keep the mount" {
    make_gz rank-0.log 5000
    for_each_way outlasts_no_straggler
}
