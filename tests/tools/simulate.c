/*
 * Simulates a parallel run with a known fault, writes its trace (OTF2 for MPI, Kineto's JSON for GPUs), and prints the
 * ground truth. scripts/check-diagnoses compares tracemount's diagnosis with it.
 *
 *   simulate SEED DIRECTORY [--CHOICE VALUE]...
 *
 * DIRECTORY must not exist. Each line of the output is a key, a tab and a value; lists are separated by spaces.
 *   --CHOICE            each choice that the seed or an option made; simulator/scenario.h lists their values
 *   expected_kinds      the main diagnosis has one of these kinds. If the faulty ranks are missing, it names no rank
 *   function, caller    the faulty function, and for a sleep its caller
 *   step                of a one-off fault in a GPU run
 *   fault_start_s, fault_end_s  of a one-off fault, on its rank's clock, from the first recorded time
 *   duration_s          without MPI_Init and MPI_Finalize
 *   cost                the fraction by which the fault lengthens the run
 *   wait_share          the mean waiting time over duration_s
 *   clocks_determined   whether the trace determines the differences between the clock offsets
 *   faulty_ranks, missing_ranks
 *   clock_offsets_s     for each rank, recorded time minus true time
 *   waits_s             for each rank, the union of its waits that no GPU computation hides
 */
#include "simulator/kineto_writer.h"
#include "simulator/mpi_program.h"
#include "simulator/otf2_writer.h"
#include "simulator/truth.h"

#include <sys/stat.h>

constexpr uint32_t MAX_ATTEMPTS = 200;

static struct measurement simulate_run(int64_t fault_delay, uint32_t only_faulty_rank)
{
    reset_graph();
    model.groups.count = 0;
    get_group(0, 1, scenario.rank_count); /* WORLD */
    model.fault_delay = fault_delay;
    model.only_faulty_rank = only_faulty_rank;
    model.first_fault_slice = NO_INDEX;
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++) {
        begin_rank(rank);
        if (is_gpu_run())
            add_gpu_program();
        else
            add_mpi_program();
    }
    run_graph();
    return measure_run();
}

/* The fault costs 10% to 200%, and causes most of the waiting, which the kinds of diagnosis are defined by. */
static bool is_fault_significant(const struct measurement *run, const struct measurement *baseline)
{
    return run->duration * 10 >= baseline->duration * 11 && run->duration <= baseline->duration * 3 &&
           run->mean_wait * 2 >= baseline->mean_wait * 5 && run->mean_wait * 100 >= run->duration * 8;
}

/* Returns false if slack absorbs the fault of any rank, or if the fault is too large. */
static bool try_simulate_fault(struct measurement *run, const struct measurement *baseline)
{
    int64_t delay = baseline->duration * scenario.delay_percent / 100;
    if (scenario.fault != ONE_OFF)
        delay /= scenario.iteration_count;
    for (uint32_t i = 0; scenario.fault == SEVERAL && i < scenario.faulty_count; i++)
        if (simulate_run(delay, scenario.rank_order[i]).duration * 10 < baseline->duration * 11)
            return false;
    *run = simulate_run(delay, NO_INDEX);
    return is_fault_significant(run, baseline);
}

int main(int argc, char **argv)
{
    bool is_usage_valid = argc >= 3 && argc % 2 == 1;
    for (int i = 3; i < argc; i += 2)
        is_usage_valid &= strncmp(argv[i], "--", 2) == 0;
    if (!is_usage_valid)
        errx(2, "usage: simulate SEED DIRECTORY [--CHOICE VALUE]...");
    uint32_t seed = number_argument(argv[1], 0);
    const char *output_directory = argv[2];
    chooser.options = argv + 3;

    for (uint32_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        choose_scenario(seed, attempt);
        reject_unknown_options();
        struct measurement baseline = simulate_run(0, NO_INDEX);
        struct measurement run = baseline;
        if (scenario.fault != NO_FAULT && !try_simulate_fault(&run, &baseline))
            continue;
        if (mkdir(output_directory, 0777) != 0)
            err(1, "%s", output_directory);
        if (is_gpu_run())
            write_kineto(output_directory);
        else
            write_otf2(output_directory);
        print_truth(&run, &baseline);
        return finish_output();
    }
    errx(1, "seed %u: no fault in %u attempts costs 10%% to 200%% and causes most of the waiting", seed, MAX_ATTEMPTS);
}
