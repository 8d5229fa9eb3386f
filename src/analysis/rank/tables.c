/* Messages, file I/O and steps have the same schema in the run's tables, so their columns have names. */
#include "analysis/rank/tables.h"

const struct schema SPAN_SCHEMA = {.columns = {
                                       COLUMN(struct span_row, span.event_count, COLUMN_UNSIGNED, nullptr),
                                       COLUMN(struct span_row, span.first, COLUMN_UNSIGNED, nullptr),
                                       COLUMN(struct span_row, span.earliest, COLUMN_UNSIGNED, nullptr),
                                       COLUMN(struct span_row, span.latest, COLUMN_UNSIGNED, nullptr),
                                       COLUMN(struct span_row, span.has_events, COLUMN_BOOL, nullptr),
                                       COLUMN(struct span_row, span.has_communication, COLUMN_BOOL, nullptr),
                                       COLUMN(struct span_row, span.has_device_work, COLUMN_BOOL, nullptr),
                                       COLUMN(struct span_row, span.has_tracks, COLUMN_BOOL, nullptr),
                                       COLUMN(struct span_row, damage, COLUMN_TEXT, nullptr),
                                       COLUMN(struct span_row, job.world_size, COLUMN_COUNT, nullptr),
                                       COLUMN(struct span_row, job.group_count, COLUMN_COUNT, nullptr),
                                       COLUMN(struct span_row, job.host, COLUMN_UNSIGNED, nullptr),
                                       COLUMN(struct span_row, host_communication, COLUMN_SECONDS, nullptr),
                                   }};

const struct schema THREAD_SCHEMA = {
    .id = 1,
    .columns = {
        COLUMN(struct thread_row, thread, COLUMN_SEQUENCE, nullptr),
        COLUMN(struct thread_row, is_gpu, COLUMN_BOOL, nullptr),
        COLUMN(struct thread_row, is_track, COLUMN_BOOL, nullptr),
        COLUMN(struct thread_row, has_only_marks, COLUMN_BOOL, nullptr),
        COLUMN(struct thread_row, name, COLUMN_TEXT, nullptr),
        COLUMN(struct thread_row, time[ACTIVITY_COMPUTE], COLUMN_SECONDS, nullptr),
        COLUMN(struct thread_row, time[ACTIVITY_COMMUNICATION], COLUMN_SECONDS, nullptr),
        COLUMN(struct thread_row, time[ACTIVITY_IO], COLUMN_SECONDS, nullptr),
        COLUMN(struct thread_row, worker, COLUMN_COUNT, nullptr),
        COLUMN(struct thread_row, sample_count, COLUMN_COUNT, nullptr),
        COLUMN(struct thread_row, has_init, COLUMN_BOOL, nullptr),
        COLUMN(struct thread_row, has_finalize, COLUMN_BOOL, nullptr),
        COLUMN(struct thread_row, active_duration, COLUMN_SECONDS, nullptr),
        COLUMN(struct thread_row, active_compute, COLUMN_SECONDS, nullptr),
        COLUMN(struct thread_row, active_communication, COLUMN_SECONDS, nullptr),
    }};

const struct schema FUNCTION_SCHEMA = {.id = 2,
                                       .columns = {
                                           COLUMN(struct function_row, name, COLUMN_FUNCTION, nullptr),
                                           COLUMN(struct function_row, thread_index, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct function_row, calls, COLUMN_COUNT, nullptr),
                                           COLUMN(struct function_row, inclusive, COLUMN_SECONDS, nullptr),
                                           COLUMN(struct function_row, exclusive, COLUMN_SECONDS, nullptr),
                                           COLUMN(struct function_row, samples, COLUMN_COUNT, nullptr),
                                           COLUMN(struct function_row, is_device_work, COLUMN_BOOL, nullptr),
                                           COLUMN(struct function_row, is_annotation, COLUMN_BOOL, nullptr),
                                       }};

const struct schema MESSAGE_SCHEMA = {.id = 3,
                                      .columns = {
                                          COLUMN(struct message_row, file, COLUMN_RANK, "sender"),
                                          COLUMN(struct message_row, receiver, COLUMN_OPTIONAL, "receiver"),
                                          COLUMN(struct message_row, count, COLUMN_UNSIGNED, "messages"),
                                          COLUMN(struct message_row, bytes, COLUMN_UNSIGNED, "bytes"),
                                      }};

const struct schema FILE_IO_SCHEMA = {.id = 4,
                                      .columns = {
                                          COLUMN(struct file_io_row, file, COLUMN_RANK, "rank"),
                                          COLUMN(struct file_io_row, path, COLUMN_NAME, "file"),
                                          COLUMN(struct file_io_row, operation, COLUMN_NAME, "name"),
                                          COLUMN(struct file_io_row, calls, COLUMN_UNSIGNED, "calls"),
                                          COLUMN(struct file_io_row, bytes, COLUMN_OPTIONAL, "bytes"),
                                          COLUMN(struct file_io_row, time, COLUMN_SECONDS, "seconds"),
                                          COLUMN(struct file_io_row, is_call, COLUMN_BOOL, nullptr),
                                      }};

const struct schema STEP_SCHEMA = {
    .id = 5,
    .columns = {
        COLUMN(struct step_row, label, COLUMN_RANK, "rank"),
        COLUMN(struct step_row, number, COLUMN_OPTIONAL, "step"),
        COLUMN(struct step_row, start, COLUMN_INSTANT, "start_s"),
        COLUMN(struct step_row, duration, COLUMN_SECONDS, "duration_s"),
        COLUMN(struct step_row, gpu.span, COLUMN_OPTIONAL_SECONDS, "gpu_s"),
        COLUMN(struct step_row, gpu.compute, COLUMN_OPTIONAL_SECONDS, "compute_s"),
        COLUMN(struct step_row, gpu.communication, COLUMN_OPTIONAL_SECONDS, "comm_s"),
        COLUMN(struct step_row, gpu.exposed_communication, COLUMN_OPTIONAL_SECONDS, "exposed_comm_s"),
        COLUMN(struct step_row, gpu.exposed_memory, COLUMN_OPTIONAL_SECONDS, "exposed_memory_s"),
        COLUMN(struct step_row, gpu.idle, COLUMN_OPTIONAL_SECONDS, "idle_s"),
        COLUMN(struct step_row, elapsed, COLUMN_OPTIONAL_SECONDS, "elapsed_s"),
        COLUMN(struct step_row, wait, COLUMN_OPTIONAL_SECONDS, "wait_s"),
        COLUMN(struct step_row, caused_wait, COLUMN_OPTIONAL_SECONDS, "caused_wait_s"),
        COLUMN(struct step_row, name, COLUMN_NAME, "name"),
        COLUMN(struct step_row, end, COLUMN_INSTANT, nullptr),
        COLUMN(struct step_row, exposed_communication, COLUMN_OPTIONAL_SECONDS, nullptr),
    }};

const struct schema COLLECTIVE_CALL_SCHEMA = {
    .columns = {
        COLUMN(struct collective_call_row, start, COLUMN_INSTANT, nullptr),
        COLUMN(struct collective_call_row, duration, COLUMN_SECONDS, nullptr),
        COLUMN(struct collective_call_row, sequence, COLUMN_SEQUENCE, nullptr),
        COLUMN(struct collective_call_row, bytes, COLUMN_OPTIONAL, nullptr),
        COLUMN(struct collective_call_row, operation, COLUMN_NAME, nullptr),
        COLUMN(struct collective_call_row, group, COLUMN_NAME, nullptr),
        COLUMN(struct collective_call_row, function, COLUMN_NAME, nullptr),
        COLUMN(struct collective_call_row, received_bytes, COLUMN_OPTIONAL, nullptr),
        COLUMN(struct collective_call_row, group_size, COLUMN_OPTIONAL, nullptr),
        COLUMN(struct collective_call_row, root, COLUMN_OPTIONAL, nullptr),
        COLUMN(struct collective_call_row, members, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct collective_call_row, kind, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct collective_call_row, worker, COLUMN_COUNT, nullptr),
        COLUMN(struct collective_call_row, overlap, COLUMN_UNSIGNED, nullptr),
    }};

const struct schema CALL_NODE_SCHEMA = {.columns = {
                                            COLUMN(struct call_node_row, starts_tree, COLUMN_BOOL, nullptr),
                                            COLUMN(struct call_node_row, parent_distance, COLUMN_UNSIGNED, nullptr),
                                            COLUMN(struct call_node_row, function_index, COLUMN_SEQUENCE, nullptr),
                                            COLUMN(struct call_node_row, time, COLUMN_SECONDS, nullptr),
                                        }};

const struct schema INTERVAL_SCHEMA = {.id = 1,
                                       .columns = {
                                           COLUMN(struct interval_row, series, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct interval_row, shift, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct interval_row, bin, COLUMN_SEQUENCE, nullptr),
                                           COLUMN(struct interval_row, offset, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct interval_row, length, COLUMN_SECONDS, nullptr),
                                       }};

const struct schema GAP_SCHEMA = {.id = 6,
                                  .columns = {
                                      COLUMN(struct time_range_row, start, COLUMN_INSTANT, nullptr),
                                      COLUMN(struct time_range_row, end, COLUMN_INSTANT, nullptr),
                                  }};

const struct schema MESSAGE_CALL_SCHEMA = {.id = 1,
                                           .columns = {
                                               COLUMN(struct message_call_row, start, COLUMN_INSTANT, nullptr),
                                               COLUMN(struct message_call_row, duration, COLUMN_SECONDS, nullptr),
                                               COLUMN(struct message_call_row, number, COLUMN_SEQUENCE, nullptr),
                                               COLUMN(struct message_call_row, role, COLUMN_UNSIGNED, nullptr),
                                               COLUMN(struct message_call_row, flags, COLUMN_UNSIGNED, nullptr),
                                               COLUMN(struct message_call_row, function, COLUMN_NAME, nullptr),
                                               COLUMN(struct message_call_row, channel, COLUMN_UNSIGNED, nullptr),
                                               COLUMN(struct message_call_row, peer, COLUMN_OPTIONAL, nullptr),
                                               COLUMN(struct message_call_row, worker, COLUMN_COUNT, nullptr),
                                           }};

const struct schema HIDDEN_SCHEMA = {.id = 2,
                                     .columns = {
                                         COLUMN(struct hidden_row, start, COLUMN_INSTANT, nullptr),
                                         COLUMN(struct hidden_row, end, COLUMN_INSTANT, nullptr),
                                         COLUMN(struct hidden_row, worker, COLUMN_UNSIGNED, nullptr),
                                     }};

const struct schema OPERATOR_SCHEMA = {.id = 10,
                                       .columns = {
                                           COLUMN(struct operator_row, name, COLUMN_NAME, nullptr),
                                           COLUMN(struct operator_row, input_dims, COLUMN_TEXT, nullptr),
                                           COLUMN(struct operator_row, input_types, COLUMN_TEXT, nullptr),
                                           COLUMN(struct operator_row, calls, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct operator_row, time, COLUMN_SECONDS, nullptr),
                                           COLUMN(struct operator_row, unclipped_time, COLUMN_SECONDS, nullptr),
                                           COLUMN(struct operator_row, step_time, COLUMN_SECONDS, nullptr),
                                           COLUMN(struct operator_row, first_step_time, COLUMN_SECONDS, nullptr),
                                       }};

const struct schema GPU_IDLE_SCHEMA = {.id = 11,
                                       .columns = {
                                           COLUMN(struct gpu_idle_row, worker, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct gpu_idle_row, step, COLUMN_OPTIONAL, nullptr),
                                           COLUMN(struct gpu_idle_row, cause, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct gpu_idle_row, name, COLUMN_NAME, nullptr),
                                           COLUMN(struct gpu_idle_row, gap_count, COLUMN_UNSIGNED, nullptr),
                                           COLUMN(struct gpu_idle_row, time, COLUMN_SECONDS, nullptr),
                                           COLUMN(struct gpu_idle_row, step_time, COLUMN_SECONDS, nullptr),
                                       }};
