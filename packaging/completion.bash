# Completion for bilevel. Commands, flags and names come from the program itself.
_bilevel() {
    local word=$2 previous=$3 command=${COMP_WORDS[1]} choices=
    if ((COMP_CWORD == 1)); then
        choices="$("$1" --help | awk '/^ +bilevel [a-z]/ { print $2 }') --help --version"
    elif [[ $previous == --device ]]; then
        choices="auto cpu cuda"
    elif [[ $previous == --precision ]]; then
        choices="single double"
    elif [[ $word == -* ]]; then
        choices=$("$1" "$command" --help 2>/dev/null | grep -oE -- '--[a-z-]+')
    elif [[ $previous == data ]]; then
        choices=$("$1" data | awk 'NR > 1 { print $1 }')
    elif [[ $previous == list ]]; then
        choices=$("$1" list | awk '/^  [a-z]/ { print $1 }')
    elif [[ $previous == run || $previous == check ]]; then
        choices=$("$1" list | awk '/^[^ ]/ { here = /[Cc]onfigs/ } here && /^  / { print $1 }')
        mapfile -t COMPREPLY < <(compgen -f -X '!*.y*ml' -- "$word")
    fi
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _bilevel bilevel
