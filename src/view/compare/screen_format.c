#include "analysis/diagnosis/evidence.h"
#include "base/text.h"
#include "view/compare/comparison.h"

#include <math.h>

constexpr double WHOLE_SHARE = 1e9;

static struct short_text prepend_sign(double change, struct short_text magnitude)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%s%.60s", change > 0 ? "+" : change < 0 ? "-" : "", magnitude.text);
    return result;
}

struct short_text format_time(double nanoseconds)
{
    return format_duration(round_duration(nanoseconds));
}

struct short_text format_time_change(double nanoseconds)
{
    return prepend_sign(round(nanoseconds), format_time(fabs(nanoseconds)));
}

struct short_text format_metric(const char *name, double value)
{
    return text_ends_with(name, "_s") ? format_time(value) : format_percent(value, WHOLE_SHARE);
}

struct short_text format_metric_change(const char *name, double change)
{
    if (text_ends_with(name, "_s"))
        return format_time_change(change);
    struct short_text points;
    snprintf(points.text, sizeof points.text, "%.1f pt", fabs(change) / WHOLE_SHARE * 100);
    return prepend_sign(round(change / WHOLE_SHARE * 1000), points);
}

struct short_text format_relative_change(double before, double after)
{
    if (before == 0 && after != 0)
        return (struct short_text){"from 0"};
    if (after > 0 && after >= 10 * before)
        return format_ratio(after, before);
    return prepend_sign(before > 0 ? round((after - before) / before * 1000) : 0,
                        format_percent(fabs(after - before), before));
}

struct short_text format_mean_count(double count)
{
    struct short_text result = format_count(round_duration(count), nullptr);
    if (count < 10 && count != round(count))
        snprintf(result.text, sizeof result.text, "%.2g", count);
    return result;
}
