# MPICH's launcher, kept to this machine even when the tests run inside a batch job.

MPIEXEC='mpiexec.hydra -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1'

need_mpiexec() {
    command -v mpiexec.hydra >/dev/null || skip "needs MPICH's mpiexec"
}

# outside_any_job [NAME=VALUE]... COMMAND...
outside_any_job() (
    unset "${!SLURM_@}" "${!PMI_@}" "${!OMPI_@}" "${!PMIX_@}" "${!PALS_@}" "${!ALPS_@}" "${!FLUX_@}"
    env "$@"
)

# on_tasks COUNT COMMAND...
on_tasks() {
    local words
    need_mpiexec
    read -ra words <<<"$MPIEXEC"
    outside_any_job timeout 60 "${words[@]}" -n "$@" </dev/null 3>&-
}
