# shellcheck shell=bash
# Completion for tracemount. It works with or without the bash-completion package.

_tracemount_mounts() {
    findmnt --noheadings --list --types fuse.tracemount --output TARGET
}

_tracemount() {
    local current=$2 previous=$3 position unmounting=
    local options='--unmount --status --list --cat --extract --report --index --verify --compare --tsv --fail-if --trace --shard --max-open --memory
        --threads --cache-dir --cache-limit --no-cache --spill-dir --salvage --rank-pattern --ranks --from --to
        --comm-pattern --step-pattern --step --align-clocks --foreground --debug --options --quiet --help --version'
    COMPREPLY=()

    for ((position = 1; position < COMP_CWORD; position++)); do
        case ${COMP_WORDS[position]} in
        -u | --unmount | --status) unmounting=yes ;;
        --)
            if ((position + 1 == COMP_CWORD)); then
                mapfile -t COMPREPLY < <(compgen -c -- "$current")
            else
                mapfile -t COMPREPLY < <(compgen -f -- "$current")
            fi
            return
            ;;
        esac
    done

    # Bash splits an option from its value at the equals sign.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    case $previous in
    --cache-dir | --spill-dir) mapfile -t COMPREPLY < <(compgen -d -- "$current") ;;
    --shard) mapfile -t COMPREPLY < <(compgen -W auto -- "$current") ;;
    --fail-if | --trace | --max-open | --memory | --threads | --cache-limit | --rank-pattern | --comm-pattern | --step-pattern | --step | --ranks | --from | --to | -o | --options) ;;
    *)
        if [[ $current == -* ]]; then
            mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
        elif [[ -n $unmounting && -z $current ]]; then
            mapfile -t COMPREPLY < <(_tracemount_mounts)
        else
            mapfile -t COMPREPLY < <(compgen -f -- "$current")
        fi
        ;;
    esac
}

complete -o filenames -F _tracemount tracemount
