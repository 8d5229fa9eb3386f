/* Makes one allocation fail, on whichever thread and in whichever library it comes. */
#pragma once

/* False under ThreadSanitizer, which has to see every allocation first. */
bool allocator_can_fail(void);

/* Counts from 1. */
void allocator_fail_at(long number);

/* Gives the number of allocations since then, and lets all later ones succeed. */
long allocator_stop_failing(void);

/* Always false without AddressSanitizer. */
bool allocator_finds_leaks(void);
