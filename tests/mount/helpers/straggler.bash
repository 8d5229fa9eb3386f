# write_straggler RANKS SLOW_RANK: src/run.otf, 40 steps that each end in MPI_Allreduce, with output after every tenth.
# The others compute for 60 to 64 ms in a step. In steps 15 to 29 the slow rank takes 90 ms more, in "chemistry".
write_straggler() {
    awk -v ranks="$1" -v slow="$2" '
        function call(name, length_ms) { printf "%x\n*%x\nE%x\n%x\n*%x\nL\n", now, id, name, now + length_ms, id >file
            now += length_ms }
        BEGIN {
            defs = "src/run.0.def"
            print "DTR3e8\nDFG1NM\"App\"\nDFG2NM\"MPI\"\nDF1G1NM\"advect\"\nDF2G1NM\"chemistry\"" >defs
            print "DF3G2NM\"MPI_Allreduce\"\nDF4G2NM\"MPI_File_write_all\"" >defs
            for (rank = 0; rank < ranks; rank++) {
                id = rank + 1
                printf "%x:%x\n", id, id >"src/run.otf"
                printf "DP%xNM\"Process %d\"\n", id, rank >defs
                file = sprintf("src/run.%x.events", id)
                for (step = now = 0; step < 40; step++) {
                    delay = step >= 15 && step < 30 ? 90 : 0
                    end = now + 72 + delay
                    call(1, 40 + (rank * rank + step) % 5)
                    call(2, 20 + (rank == slow ? delay : 0))
                    call(3, end - now)
                    if (step % 10 == 9) call(4, 80)
                }
                close(file)
            }
        }'
}
