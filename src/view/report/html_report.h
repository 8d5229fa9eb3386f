/* summary/report.html: one page that loads nothing else. The findings and the metrics are HTML, so they need no script.
 * The other sections are JSON, which the scripts in assets/ render. */
#pragma once

/* The page's first bytes, by which --report recognizes a file that it may replace. */
#define HTML_REPORT_PREFIX "<!DOCTYPE html>\n<!-- tracemount report -->\n"
