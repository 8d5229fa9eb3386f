# Reading parquet/ with other tools, which scripts/install-test-environment installs.

# need_parquet_readers: unless they are installed, skips the case, or fails it if TRACEMOUNT_SAMPLES is set, as in CI.
need_parquet_readers() {
    READER_PYTHON=$BATS_TEST_DIRNAME/../../build-test-environment/bin/python
    if [[ ! -x $READER_PYTHON ]]; then
        [[ -n ${TRACEMOUNT_SAMPLES:-} ]] || skip "needs scripts/install-test-environment"
        fail "TRACEMOUNT_SAMPLES is set, but $READER_PYTHON is missing: run scripts/install-test-environment" || return
    fi
    export OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=2
}

# run_parquet_tool NAME ARGUMENT...: tests/tools/parquet_NAME.py
run_parquet_tool() {
    "$READER_PYTHON" "$BATS_TEST_DIRNAME/../tools/parquet_$1.py" "${@:2}" 3>&-
}
