#compdef bootstrap
# Completion of bootstrap for zsh. The program itself knows the candidates.
_bootstrap() {
	local -a asked lines
	asked=("${(@Q)words[2,CURRENT-1]}")
	# The value of --flag=value is completed as a word of its own.
	if [[ $PREFIX == --*=* ]]; then
		asked+=("${PREFIX%%=*}")
		compset -P 1 '*='
	fi
	lines=(${(f)"$(${~words[1]} completion --candidates -- "${asked[@]}" "$PREFIX" 2>/dev/null)"})
	if [[ $lines[1] == :files ]]; then
		_files
	elif [[ $lines[1] == *= ]]; then
		compadd -S '' -- "${lines[@]}"
	else
		lines=("${(@)lines/$'\t'/:}")
		_describe bootstrap lines
	fi
}
if [[ $funcstack[1] == _bootstrap ]]; then
	_bootstrap "$@"
else
	compdef _bootstrap bootstrap
fi
