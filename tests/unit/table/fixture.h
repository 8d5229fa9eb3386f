/* A block store over a budget and a spill of its own, in a scratch directory. */
#pragma once

#include "../support.h"
#include "table/block_store.h"

struct store_fixture {
    struct report report;
    struct budget budget;
    struct block_store store;
};

extern struct store_fixture fixture;

/* For a suite's .init and .fini. */
void fixture_setup(void);
void fixture_teardown(void);

/* Reserves all that blocks and sorters could get, so that every block is spilled from here on. */
void fixture_exhaust_memory(void);

struct spill_usage {
    uint64_t file_size, allocated_bytes;
};

struct spill_usage fixture_get_spill_usage(void);

void fixture_assert_all_released(void);
