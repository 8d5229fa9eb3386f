/* The shell command that extracts a diagnosis's ranks and time for Perfetto. A report is sent to other people, so the
 * command names the source without its directory. */
#pragma once

#include "analysis/diagnosis/findings.h"

/* The last component of the source's path. */
const char *get_source_name(const struct trace *trace);

/* The values of --ranks, --from and --to that cover a finding. */
struct finding_selection {
    const char *ranks; /* nullptr for all */
    int64_t from, to;  /* INT64_MIN and INT64_MAX for no limit */
};

/* A finding may have corrected times, and the window has recorded ones, so it grows by the ranks' clock offsets. */
[[nodiscard]] int select_finding(struct run_tables *tables, const struct finding_row *finding,
                                 struct finding_selection *selection, struct error *err);

/* The command is valid UTF-8 with no control character. */
[[nodiscard]] int extract_command_append(struct buffer *out, struct run_tables *tables,
                                         const struct finding_row *finding, struct error *err);
