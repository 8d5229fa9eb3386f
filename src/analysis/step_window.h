/* Turns the steps of --step into a window of time, so that whatever honours --from and --to honours them too. */
#pragma once

#include "analysis/rank/trace_filter.h"
#include "base/human_format.h"

struct step_window;

/* As "--step 3-5". */
struct short_text step_range_format(struct step_range steps);

/* Sets the filter's time 0, and narrows its window to the first start and the last end of those steps on the selected
 * ranks. It analyses the whole run for that, or reads the index. *window starts as nullptr, and then holds those tables
 * until the index is saved; it serves again after a failure. EINVAL if the trace has none of the steps. */
[[nodiscard]] int step_window_apply(struct step_window **window, struct trace_filter *filter, struct error *err);
void step_window_free(struct step_window *window);
