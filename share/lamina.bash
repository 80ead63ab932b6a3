# Completion for Lamina's commands. It asks the command itself for its flags, so it knows those of
# whichever version is in PATH.
# shellcheck shell=bash

# Runs another command of the same installation as $1.
_lamina_beside() {
    local path
    path=$(readlink -f "$(type -P "$1")") && "${path%/*}/$2" "${@:3}" 2>/dev/null
}

_lamina() {
    local command=$1 word=$2 previous=$3 choices=
    if [[ $previous == ?(-)-ssi ]]; then
        choices=$(_lamina_beside "$command" laminfo -parsable -param all all | cut -d: -f5)
    elif ((COMP_CWORD > 2)) && [[ ${COMP_WORDS[COMP_CWORD - 2]} == ?(-)-ssi ]]; then
        choices=$(_lamina_beside "$command" laminfo -parsable |
            awk -F: -v kind="$previous" '$1 == "ssi" && $2 == kind { print $3 }')
    elif [[ $word == -* ]]; then
        # The flags are in the first column of the indented lines.
        choices=$("$command" --help 2>/dev/null | awk -F '  +' '/^  -/ { print $2 }' |
            grep -oE '(^| )--?[[:alpha:]][[:alnum:]-]*')
    elif [[ $word == n*([0-9]) ]]; then
        choices=$(_lamina_beside "$command" lamnodes | cut -f1)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# bash-completion loads this file under the name of the command. Loaded by hand, it serves them all.
for _lamina_name in "${BASH_SOURCE[0]%/*}"/*; do
    if [[ $_lamina_name -ef ${BASH_SOURCE[0]} ]]; then
        complete -o default -F _lamina "${_lamina_name##*/}"
    fi
done
unset _lamina_name
