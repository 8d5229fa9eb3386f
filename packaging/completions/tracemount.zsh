#compdef tracemount

local separator=${words[(i)--]}
if ((separator < CURRENT)); then
    shift separator words
    ((CURRENT -= separator))
    _normal
    return
fi

local operand='*:source (alone, for its overview), mount point or path:_files'
if ((${words[(I)(-u|--unmount|--status)]})); then
    local -a mounts=(${(f)"$(findmnt --noheadings --list --types fuse.tracemount --output TARGET)"})
    operand='1:mount point:{compadd -a mounts || _directories}'
fi

_arguments -s \
    '--trace=[which of several traces in the source]:its folder or main file' \
    '--tsv[with --compare, print all rows as a table]' \
    '*--fail-if=[with --compare, exit with status 4 on such a change]:conditions such as step_s>5%%' \
    '--shard=[index or extract only this share of the files]:auto or I/N:(auto)' \
    '--max-open=[source files open at once]:count' \
    '--memory=[memory for decoding]:size' \
    '--threads=[CPUs to use]:count' \
    '--cache-dir=[where indexes are kept]:directory:_directories' \
    '--cache-limit=[size of all indexes together]:size' \
    '--no-cache[read and write no index]' \
    '--spill-dir=[where temporary data goes]:directory:_directories' \
    '--salvage[end damaged files cleanly at their last whole record]' \
    '--comm-pattern=[count kernels and functions of such names as communication]:regular expression' \
    '--rank-pattern=[find the rank in the path of a file]:regular expression with a group' \
    '--step-pattern=[take the calls and ranges of such names for the steps]:regular expression' \
    '--ranks=[narrow the views to these ranks]:list such as 0-3,8' \
    '--from=[narrow the views to start at this time]:seconds' \
    '--to=[narrow the views to end at this time]:seconds' \
    '--step=[narrow the views to these steps]:step, or range such as 3-5' \
    '--align-clocks[correct the clock offsets of the ranks in text/, merged/ and parquet/]' \
    '(-f --foreground)'{-f,--foreground}'[stay in the foreground]' \
    '(-d --debug)'{-d,--debug}'[stay in the foreground and show each FUSE request]' \
    '*'{-o+,--options=}'[mount options]:list' \
    '(-q --quiet)'{-q,--quiet}'[no warnings and no progress bar]' \
    '(- *)'{-h,--help}'[show the help]' \
    '(- *)'{-V,--version}'[show the version]' \
    $operand \
    + '(mode)' \
    {-u,--unmount}'[unmount, and wait until the index is saved]' \
    '--status[show the counters, and the damaged or changed files, of a mount]' \
    '--list[list a folder of the tree, with no mount]' \
    '--cat[write files of the tree to standard output]' \
    '--extract[copy a file or folder out of the tree]' \
    '--report[write an HTML report of the run to a file]' \
    '--index[build the index ahead of time]' \
    '--compare[show what changed between two runs]' \
    '--verify[decode everything and list what is damaged]'
