# Completion of bootstrap for fish. The program itself knows the candidates.
function __bootstrap_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    # The value of --flag=value is completed as a word of its own.
    set -l flag ''
    if string match -q -- '--*=*' "$current"
        set -l parts (string split -m 1 = -- $current)
        set -a words $parts[1]
        set flag $parts[1]=
        set current $parts[2]
    end
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -l lines ($program completion --candidates -- $words "$current" 2>/dev/null)
    if test "$lines[1]" = :files
        set lines (__fish_complete_path "$current")
    end
    string join \n -- $flag$lines
end
complete -c bootstrap -f -a '(__bootstrap_complete)'
