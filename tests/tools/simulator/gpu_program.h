/* One rank's training loop in each GPU pattern. The host only launches kernels, and so runs ahead of the device. */
#pragma once

#include "model.h"

constexpr uint32_t LAYER_COUNT = 3;
constexpr uint32_t FIRST_STEP = 5; /* a profiler's schedule skips the first steps */
constexpr uint32_t ACTIVATION_BYTES = 1U << 19U;
static const char STEP_NAME[] = "ProfilerStep";
static const char CUSTOM_ALLREDUCE[] = "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 2>(vllm::RankData*, int)";

/* Like cudaStreamWaitEvent: later work on `stream` follows all that `other` has been given. */
static inline void wait_for_stream(enum track stream, enum track other)
{
    event_id event = builder.cursors[stream] = add_event_after(builder.cursors[stream], 0);
    add_edge(builder.cursors[other], event, 0);
}

/* Returns the kernel's slice. */
static inline uint32_t launch_kernel(const char *operator_name, const char *name, enum track stream, int64_t duration)
{
    uint32_t operator_call = begin_call("cpu_op", operator_name);
    uint32_t launch = add_call("cuda_runtime", "cudaLaunchKernel", 5 * MICROSECOND);
    end_slice(operator_call, 8 * MICROSECOND);
    uint32_t kernel = begin_slice(stream, "kernel", name, MICROSECOND);
    add_edge(get_slice(launch)->end, get_slice(kernel)->start, 2 * MICROSECOND);
    end_slice(kernel, duration);
    get_slice(operator_call)->correlation = get_slice(launch)->correlation = get_slice(kernel)->correlation =
        ++builder.correlation;
    return kernel;
}

/* A step has `pass_count` passes, which share its work and a slower kernel's delay. */
static inline void add_pass(uint32_t pass_count)
{
    static const char *const operators[] = {"aten::mm", "aten::_flash_attention_forward", "aten::native_layer_norm"};
    static const char *const kernels[] = {"ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn", "flash_fwd_kernel",
                                          "triton_per_fused_native_layer_norm_0"};
    static const int64_t percentages[] = {55, 30, 10};
    for (uint32_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        int64_t delay = i == scenario.function_index ? get_fault_delay(SLOWER_FUNCTION) / pass_count : 0;
        int64_t duration = add_noise(scenario.work_time * percentages[i] / 100 / pass_count);
        record_fault(launch_kernel(operators[i], kernels[i], COMPUTE_STREAM, duration + delay), delay);
    }
}

/* The compute stream goes on, until wait_for_stream() joins it with COLLECTIVE_STREAM. */
static inline void launch_allreduce(uint32_t group, uint32_t bytes)
{
    if (model.groups.items[group].size == 1)
        return;
    wait_for_stream(COLLECTIVE_STREAM, COMPUTE_STREAM);
    uint32_t kernel =
        launch_kernel("record_param_comms", "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
                      COLLECTIVE_STREAM, MICROSECOND);
    connect_collective(kernel,
                       (struct communication){.operation = ALLREDUCE, .group = group, .root = NO_INDEX, .bytes = bytes},
                       20 * MICROSECOND + bytes / 50);
}

static inline void add_tensor_allreduce(void)
{
    if (scenario.has_custom_allreduce) {
        uint32_t kernel = launch_kernel("_C_custom_ar::all_reduce", CUSTOM_ALLREDUCE, COMPUTE_STREAM, MICROSECOND);
        connect_collective(kernel,
                           (struct communication){.operation = ALLREDUCE, .group = get_row_group(), .root = NO_INDEX},
                           30 * MICROSECOND);
    } else {
        launch_allreduce(get_row_group(), ACTIVATION_BYTES);
        wait_for_stream(COMPUTE_STREAM, COLLECTIVE_STREAM);
    }
}

/* A bucket's all-reduce overlaps the next layer's backward pass. Buckets differ in size. */
static inline void add_layers(void)
{
    for (uint32_t pass = 0; pass < 2 * LAYER_COUNT; pass++) {
        add_pass(2 * LAYER_COUNT);
        if (scenario.pattern == GPU_TENSOR)
            add_tensor_allreduce();
        if (pass >= LAYER_COUNT)
            launch_allreduce(get_column_group(), (uint32_t)(scenario.work_time / MILLISECOND) * 65536 * pass);
    }
}

static inline void launch_transfer(enum operation operation, uint32_t peer, uint32_t tag)
{
    enum track stream = operation == SEND ? SEND_STREAM : RECEIVE_STREAM;
    wait_for_stream(stream, COMPUTE_STREAM);
    uint32_t kernel = launch_kernel("record_param_comms", "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)",
                                    stream, MICROSECOND);
    struct communication message = {.operation = operation,
                                    .group = get_row_group(),
                                    .destination = peer,
                                    .source = peer,
                                    .tag = tag,
                                    .bytes = ACTIVATION_BYTES,
                                    .sequence_number = ++builder.message_count};
    if (operation == SEND) {
        connect_send(kernel, message, true);
    } else {
        connect_receive(kernel, message, true);
        wait_for_stream(COMPUTE_STREAM, stream);
    }
}

/* GPipe's schedule: all microbatches go forward through a row of the grid, and then all go backward. */
static inline void add_microbatches(void)
{
    uint32_t stage = builder.rank % scenario.group_size;
    uint32_t previous = stage > 0 ? builder.rank - 1 : NO_INDEX;
    uint32_t next = stage + 1 < scenario.group_size ? builder.rank + 1 : NO_INDEX;
    for (uint32_t pass = 0; pass < 2 * scenario.microbatch_count; pass++) {
        uint32_t source = pass < scenario.microbatch_count ? previous : next;
        uint32_t destination = pass < scenario.microbatch_count ? next : previous;
        if (source != NO_INDEX)
            launch_transfer(RECEIVE, source, pass);
        add_pass(2 * scenario.microbatch_count);
        if (destination != NO_INDEX)
            launch_transfer(SEND, destination, pass);
    }
    wait_for_stream(COMPUTE_STREAM, SEND_STREAM);
    launch_allreduce(get_column_group(), 1U << 22U);
}

static inline void add_step_input(void)
{
    int64_t delay = get_fault_delay(DATA_LOADER);
    record_fault(add_call("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__",
                          add_noise(scenario.work_time / 100) + delay),
                 delay);
    uint32_t caller = begin_call("python_function", "train.py(88): prepare_batch");
    inject_call(SLEEP, "python_function", "<built-in function sleep>");
    model.fault_caller = get_slice(caller)->name;
    end_slice(caller, 20 * MICROSECOND);
    inject_call(GARBAGE_COLLECTION, "python_function", "<built-in function collect>");
    delay = get_fault_delay(EXTRA_FUNCTION);
    if (delay > 0)
        record_fault(launch_kernel("aten::sort", "DeviceRadixSortOnesweepKernel", COMPUTE_STREAM, delay), delay);
}

/* Blocks the host until `device_event`. */
static inline void synchronize_host(const char *name, event_id device_event)
{
    uint32_t call = add_call("cuda_runtime", name, 3 * MICROSECOND);
    add_edge(device_event, get_slice(call)->end, 5 * MICROSECOND);
}

static inline void add_gpu_program(void)
{
    builder.output->work_start = builder.cursors[HOST] =
        add_event_after(builder.cursors[HOST], draw_time(0, 200 * MICROSECOND));
    for (; builder.iteration < scenario.iteration_count; builder.iteration++) {
        event_id previous_step_end = builder.cursors[COMPUTE_STREAM];
        uint32_t step = begin_call("user_annotation", STEP_NAME);
        add_step_input();
        if (scenario.pattern == GPU_PIPELINE)
            add_microbatches();
        else
            add_layers();
        if (scenario.has_allreduce)
            launch_allreduce(WORLD, 4);
        wait_for_stream(COMPUTE_STREAM, COLLECTIVE_STREAM);
        launch_kernel("aten::_fused_adam_", "multi_tensor_apply_kernel", COMPUTE_STREAM,
                      add_noise(scenario.work_time / 25));
        if (scenario.synchronizes_each_step) {
            uint32_t item = begin_call("cpu_op", "aten::item");
            synchronize_host("cudaStreamSynchronize", builder.cursors[COMPUTE_STREAM]);
            end_slice(item, MICROSECOND);
        } else {
            synchronize_host("cudaEventSynchronize", previous_step_end);
        }
        end_slice(step, MICROSECOND);
    }
    builder.output->work_end = builder.cursors[COMPUTE_STREAM];
}
