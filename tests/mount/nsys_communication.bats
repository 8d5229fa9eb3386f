#!/usr/bin/env bats
# Nsight Systems: MPI's and NCCL's calls. Cases that need more than mknsys writes edit its exports.

load helpers/common
load helpers/nsys

# write_mpi_rank RANK SQL: replaces the events of that rank of 3 in src. SQL inserts into these tables, with times in
# seconds, and with a function's name for `textId`. The handle of MPI_COMM_WORLD is 1.
write_mpi_rank() {
    local table cleanup='' conversion='' pid=$((5002 - $1))
    [[ -e src/report_$pid.sqlite ]] || mknsys --exports --mpi src 3 1
    for table in CUPTI_ACTIVITY_KIND_{KERNEL,MEMCPY,MEMSET,SYNCHRONIZATION,RUNTIME} OSRT_API NVTX_EVENTS \
        MPI_{COLLECTIVES,OTHER}_EVENTS; do
        cleanup+="DROP TABLE $table;"
    done
    for table in MPI_{COLLECTIVES,P2P,START_WAIT}_EVENTS; do
        conversion+="INSERT INTO StringIds (value) SELECT DISTINCT textId FROM $table;
            ALTER TABLE $table ADD globalTid;
            UPDATE $table SET start = start * 1000000000, end = end * 1000000000, globalTid = $((pid << 24 | pid)),
                textId = (SELECT id FROM StringIds WHERE value = textId);"
    done
    sqlite3 "src/report_$pid.sqlite" "BEGIN; $cleanup
        UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = 0; UPDATE MPI_COMMUNICATORS SET commHandle = 1;
        CREATE TABLE MPI_COLLECTIVES_EVENTS (textId, start, end, commHandle, rootRank, size, requestHandle);
        CREATE TABLE MPI_P2P_EVENTS (textId, start, end, commHandle, remoteRank, tag, size, requestHandle);
        CREATE TABLE MPI_START_WAIT_EVENTS (textId, start, end, requestHandle);
        $2; $conversion COMMIT"
}

@test "NCCL's kernels get their operation and size from the call that launched them" {
    need_codec lz4
    mknsys --reports --slow-rank 3 src 6 4
    print_table summary/collectives.tsv 2-5,9,11 src | assert_lines \
        '0|allreduce|1048576|6|3|0' '1|allreduce|1048576|6|3|1' '2|allreduce|1048576|6|3|2' '3|allreduce|1048576|6|3|3'
    print_table summary/findings.tsv 2-4 src | assert_lines 'straggler|3|void gemm<float>(float*)'
}

@test "an export with no payloads matches them too, with no size" {
    mknsys --exports src 3 2
    print_table summary/collectives.tsv 2-5 src | assert_lines '0|allreduce||3' '1|allreduce||3'
    print_diagnosis src | assert_lines 'balanced|'
}

@test "one kernel serves the calls of a group" {
    mknsys --exports --blobs src 2 1
    for file in src/*; do
        sqlite3 "$file" "CREATE TEMP TABLE call AS SELECT * FROM NVTX_EVENTS WHERE textId = 10;
            UPDATE NVTX_EVENTS SET textId = NULL, text = 'ncclGroupEnd', binaryData = NULL WHERE textId = 10;
            INSERT INTO NVTX_EVENTS SELECT start - 90, start - 80, 59, 'ncclGroupStart', globalTid, NULL, 1, NULL FROM call;
            INSERT INTO NVTX_EVENTS SELECT call.start - 20 * value, call.start - 20 * value + 10, 59, 'ncclAllGather', globalTid,
                NULL, 1, binaryData FROM call, generate_series(1, 3)"
    done
    print_table summary/collectives.tsv 3-5 src | assert_lines 'allgather|3145728|2'
    assert_equal "$(tracemount --cat src merged/timeline.tsv | grep -c 'received=6291456')" 2
}

@test "MPI's collectives are matched, also with no record of the communicator" {
    mknsys --exports --mpi src 3 2
    for file in src/*; do sqlite3 "$file" 'DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL'; done
    print_table summary/collectives.tsv 1-5 src | assert_lines 'MPI_COMM_WORLD (0)|'{0,1}'|allreduce|8|3'
    for file in src/*; do sqlite3 "$file" 'DROP TABLE MPI_COMMUNICATORS'; done
    print_table summary/collectives.tsv 1-5 src | assert_lines 'MPI_COMM_WORLD (0)|'{0,1}'|allreduce|8|3'
    for file in src/*; do sqlite3 "$file" 'UPDATE MPI_COLLECTIVES_EVENTS SET commHandle = NULL'; done
    print_table summary/collectives.tsv 1-5 src | assert_lines 'MPI|'{0,1}'|allreduce|8|3'
}

@test "a GPU job that communicates only through MPI has a diagnosis" {
    mknsys --exports --mpi --slow-rank 1 src 3 6
    for file in src/*; do
        sqlite3 "$file" "UPDATE MPI_COLLECTIVES_EVENTS SET start = (SELECT max(kernel.start) FROM CUPTI_ACTIVITY_KIND_KERNEL
                kernel WHERE demangledName = 8 AND kernel.start < MPI_COLLECTIVES_EVENTS.start);
            DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE demangledName = 8; DELETE FROM NVTX_EVENTS WHERE domainId = 1;
            DROP TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION; DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE nameId = 5"
    done
    print_diagnosis src | grep -qx 'straggler|1'
    # The efficiencies leave out MPI_Init, however long it takes.
    tracemount --cat src summary/metrics.tsv | grep efficiency >expected
    for file in src/*; do sqlite3 "$file" 'UPDATE MPI_OTHER_EVENTS SET start = start - 1000000000 WHERE textId = 11'; done
    tracemount --cat src summary/metrics.tsv | grep efficiency | cmp - expected
}

@test "a nonblocking collective waits only in its MPI_Wait, and its handle is reused" {
    local rank late
    for rank in 0 1 2; do
        late=$((rank == 2 ? 5 : 0))
        write_mpi_rank "$rank" "INSERT INTO MPI_COLLECTIVES_EVENTS VALUES ('MPI_Iallreduce', $late, $late + 1, 1, NULL, 64, 9),
                ('MPI_Iallreduce', 10, 11, 1, NULL, 32, 9);
            INSERT INTO MPI_START_WAIT_EVENTS VALUES ('MPI_Wait', max(3, $late + 1), 7, 9),
                ('MPI_Test', 11, 12, 9), ('MPI_Test', 13, 14, 9)"
    done
    mount_trace src
    assert_rows summary/collectives.tsv 2-8 '0|allreduce|64|3|0|2|7' '1|allreduce|32|3|10|4|4'
    assert_row_set summary/waits.tsv 1,3,5 '0|late_arrival|2' '1|late_arrival|2'
    assert_rows summary/clocks.tsv 2 0 0 0
}

@test "messages pair off, and MPI_Waitall is one call" {
    write_mpi_rank 0 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Irecv', 0, 1, 1, 1, 5, 100, 8), ('MPI_Irecv', 1, 2, 1, 2, 5, 200, 9),
            ('MPI_Recv', 10, 14, 1, 1, 6, 50, NULL), ('MPI_Send', 15, 16, 1, -2, 0, 1, NULL);
        INSERT INTO MPI_START_WAIT_EVENTS VALUES ('MPI_Waitall', 2, 9, 8), ('MPI_Waitall', 2, 9, 9)"
    write_mpi_rank 1 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Isend', 3, 4, 1, 0, 5, 100, 8), ('MPI_Send', 13, 14, 1, 0, 6, 50, NULL)"
    write_mpi_rank 2 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Send_init', 0, 1, 1, 0, 5, 200, 8);
        INSERT INTO MPI_START_WAIT_EVENTS VALUES ('MPI_Start', 8, 9, 8)"
    mount_trace src
    assert_rows summary/messages.tsv 1- '1|0|2|150' '2|0|1|200'
    assert_row_set summary/waits.tsv 1-3,5 '0|MPI_Waitall|late_sender|6' '0|MPI_Recv|late_sender|3'
    rows_of summary/functions.tsv 1,3 | grep -qx 'MPI_Waitall|1'
    assert_views_agree
    unmount_trace
    print_table merged/timeline.tsv 4,8,9 --from 5 --to 10 src | grep recv | assert_lines 'recv|1|100' 'recv|2|200'
}

@test "after a wildcard or MPI_Sendrecv, messages that it may have preceded in their channel are not matched" {
    local first_receive
    for first_receive in "'MPI_Recv', 3, 4, 1, -1, 5" "'MPI_Recv', 3, 4, 1, 1, -1" "'MPI_Sendrecv', 3, 4, 1, 1, 5"; do
        rm -f src/*
        write_mpi_rank 0 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Recv', 0, 2, 1, 1, 5, 8, NULL), ($first_receive, 8, NULL),
            ('MPI_Recv', 20, 21, 1, 1, 5, 8, NULL)"
        write_mpi_rank 1 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Send', 1, 2, 1, 0, 5, 8, NULL),
            ('MPI_Send', 3, 21, 1, 0, 5, 8, NULL), ('MPI_Send', 21, 21, 1, 0, 5, 8, NULL)"
        write_mpi_rank 2 'SELECT 1'
        assert_exit 0 'report_5002.sqlite: MPI_Sendrecv and receives with wildcards' tracemount --cat src summary/findings.tsv
        grep -qP '^warning\tunmatched\t' stdout
        print_table summary/waits.tsv 1-3,5 src | assert_lines '0|MPI_Recv|late_sender|1.000000000'
    done
}

@test "a receive of MPI_Sendrecv's message does not wait for a later send" {
    write_mpi_rank 0 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Recv', 0, 1, 1, 1, 5, 8, NULL), ('MPI_Recv', 9, 10, 1, 1, 5, 8, NULL)"
    write_mpi_rank 1 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Sendrecv', 0, 1, 1, 0, 5, 8, NULL),
        ('MPI_Sendrecv', 0, 1, 1, -2, 5, 8, NULL), ('MPI_Send', 9, 10, 1, 0, 5, 8, NULL)"
    write_mpi_rank 2 'SELECT 1'
    mount_trace src
    assert_rows summary/clocks.tsv 2 0 0
    assert_equal "$(wc -l <mnt/summary/waits.tsv)" 1
}

@test "MPI_PROC_NULL, and a wildcard with another tag, leave messages matched" {
    write_mpi_rank 0 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Recv', 0, 1, 1, -2, 5, 8, NULL), ('MPI_Recv', 1, 2, 1, -1, 6, 8, NULL),
        ('MPI_Recv', 2, 6, 1, 1, 5, 8, NULL), ('MPI_Send', 6, 7, 1, -2, 5, 8, NULL)"
    write_mpi_rank 1 "INSERT INTO MPI_P2P_EVENTS VALUES ('MPI_Send', 1, 2, 1, 0, 6, 8, NULL), ('MPI_Send', 5, 6, 1, 0, 5, 8, NULL)"
    write_mpi_rank 2 'SELECT 1'
    print_table summary/waits.tsv 1-3,5 src | assert_lines '0|MPI_Recv|late_sender|3.000000000'
}

@test "a communicator is the same across ranks, whatever its handle" {
    local rank
    write_mpi_rank 1 "INSERT INTO MPI_COLLECTIVES_EVENTS VALUES ('MPI_Barrier', 9, 10, 1, NULL, NULL, NULL)"
    for rank in 0 2; do
        write_mpi_rank "$rank" "INSERT INTO MPI_COMMUNICATORS VALUES ($rank, 0, 7$rank, 1, $((1 - rank / 2)), 2, 2, 1, '2,0');
            INSERT INTO MPI_COLLECTIVES_EVENTS VALUES ('MPI_Bcast', 1 + $rank, 4, 7$rank, 0, 16, NULL),
                ('MPI_Barrier', 9, 10, 1, NULL, NULL, NULL);
            INSERT INTO MPI_P2P_EVENTS VALUES (iif($rank, 'MPI_Recv', 'MPI_Send'), 5, 6, 7$rank, $((rank / 2)), 0, 4, NULL)"
    done
    mount_trace src
    assert_row_set summary/collectives.tsv 3,5 'bcast|2' 'barrier|3'
    assert_rows summary/waits.tsv 1-3,5 '0|MPI_Bcast|late_root|2'
    assert_rows summary/messages.tsv 1- '0|2|1|4'
}
