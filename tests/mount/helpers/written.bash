# Traces written out record by record in src/, small enough to work out their views by hand.

# write_definitions LINE...: after those of two ranks, four functions and a clock of one tick per second.
write_definitions() {
    printf '%s\n' 1:1 2:2 >src/run.otf
    printf '%s\n' DTR1 'DP1NM"Process 0"' 'DP2NM"Process 1"' 'DPG9M1,2,NM"World"' 'DFG1NM"App"' 'DFG2NM"MPI"' \
        'DF1G1NM"main"' 'DF2G1NM"solve"' 'DF3G2NM"MPI_Send"' 'DF4G2NM"MPI_Recv"' "$@" >src/run.0.def
}

# write_events PROCESS ITEM...: an item is a record, or a time in decimal.
write_events() {
    local item
    for item in "${@:2}"; do
        if [[ $item == [0-9]* ]]; then printf '%x\n*%x\n' "$item" "$1"; else printf '%s\n' "$item"; fi
    done >"src/run.$1.events"
}

# Eight seconds, in which rank 0 sends rank 1 a message.
write_small_otf() {
    write_definitions 'DCNT1G0NM"flops"P0U"#"'
    write_events 1 100 E1 101 E2 102 CNT1V2a 103 E3 S2L100T5C9 104 L 106 L 108 L
    write_events 2 101 E1 102 E4 105 R1L100T5C9 L4 107 L1
}

# put_numbers BYTES NUMBER...: big-endian.
put_numbers() {
    local number digits
    for number in "${@:2}"; do
        printf -v digits %016X "$number"
        printf %s "${digits: -2*$1}"
    done | basenc --base16 -d
}

# put_padded BYTES TEXT: TEXT may have escapes such as \xff.
put_padded() {
    printf '%b\0' "$2" | dd bs="$1" count=1 iflag=fullblock conv=sync status=none
}

# write_samples RANK THREAD SECOND:CONTEXT...: seconds count from 1,600,000,000.
write_samples() {
    local sample
    {
        mkdata hpctrace 0 0
        for sample in "${@:3}"; do
            put_numbers 8 $(((1600000000 + ${sample%:*}) * 1000000000))
            put_numbers 4 "${sample#*:}"
        done
    } >"src/app-00000$1-00$2-a8c01a67-100-0.hpctrace"
}

# write_experiment_xml [NAME]: context 3 is main, 5 is main;NAME, and 7 is main;NAME;MPI_Wait. NAME is XML, or solve.
write_experiment_xml() {
    cat >src/experiment.xml <<XML
<?xml version="1.0"?>
<!DOCTYPE HPCToolkitExperiment [ <!-- a > in a comment --> <!ELEMENT Header ANY> ]>
<HPCToolkitExperiment version="2.2"><SecCallPathProfile i="0" n="app"><SecHeader>
<TraceDBTable><TraceDB i="0" u="1000000000" db-glob="*.hpctrace" db-min-time="5" db-header-sz="32"/></TraceDBTable>
<LoadModuleTable><LoadModule i="1" n="app"/><LoadModule n="libmpi.so" i="2"/></LoadModuleTable>
<ProcedureTable><Procedure i="10" n="main"/><Procedure i="11" n="${1:-solve}"/><Procedure i="12" n="MPI_Wait"/>
<Procedure i="13" n=""/></ProcedureTable></SecHeader><SecCallPathProfileData>
<PF i="7" n="10" lm="1"><S i="5" it="3"/><L i="20"><C i="21"><PF i="3" n="11" lm="1">
<Pr i="22" n="13" lm="1"><S i="23" it="5"><M n="0" v="1"/></S>
<C i="24"><PF i="25" n="12" lm="2"><S i="26" it="7"/></PF></C></Pr>
</PF></C></L></PF></SecCallPathProfileData></SecCallPathProfile></HPCToolkitExperiment>
XML
}

# clog2_record SECOND COMM.RANK.THREAD TYPE NUMBER...: a record's header, and the numbers that start its body.
clog2_record() {
    local size=${1#-} exponent=0 ids
    while ((size >> (exponent + 1))); do exponent=$((exponent + 1)); done
    put_numbers 8 $((size ? ($1 < 0) << 63 | ((1022 + exponent) << 52) + (size << (52 - exponent)) : 0))
    IFS=. read -ra ids <<<"$2"
    put_numbers 4 "${ids[@]}" "${@:3}"
}

# clog2_event SECOND WHO EVENT [PAYLOAD]
clog2_event() {
    clog2_record "$1" "$2" $(($# > 3 ? 6 : 5)) "$3" 0
    (($# == 3)) || put_padded 32 "$4"
}

# clog2_message SECOND WHO send|recv PEER_COMM PEER_RANK TAG BYTES
clog2_message() {
    local -A kinds=([send]=-101 [recv]=-102)
    clog2_record "$1" "$2" 7 "${kinds[$3]}" "${@:4}" 0
}

# clog2_member SECOND WORLD_RANK COMM RANK_IN_IT
clog2_member() {
    clog2_record "$1" "0.$2.0" 9 $(($3 ? 100 : 0)) "$3" "$4" "$2"
    put_padded 32 ''
}

clog2_label() {
    put_padded 24 red
    put_padded 32 "$1"
    put_padded 40 "${2:-}"
}

# clog2_state SECOND STATE NAME [FORMAT]: its events are twice STATE and the next.
clog2_state() {
    clog2_record "$1" 0.0.0 2 "$2" $((2 * $2)) $((2 * $2 + 1)) 0
    clog2_label "${@:3}"
}

# clog2_solo SECOND EVENT NAME [FORMAT]
clog2_solo() {
    clog2_record "$1" 0.0.0 3 "$2" 0
    clog2_label "${@:3}"
}

# write_clog2 SECOND: src/run.clog2, of two ranks that start then, with the records on standard input.
write_clog2() {
    mkclog2 src/run.clog2 2 0
    sed -i 's/\(max_thread_count=.\)1/\12/' src/run.clog2
    {
        clog2_member "$1" 0 0 0
        clog2_member "$1" 1 0 1
        cat
        clog2_record 100000000 0.0.0 0
    } | dd of=src/run.clog2 bs=1024 seek=1 conv=notrunc status=none
}
