# shellcheck shell=bash
# Completion of bootstrap for bash. The program itself knows the candidates.
_bootstrap() {
	local line current=${COMP_WORDS[COMP_CWORD]}
	[[ $current == = ]] && current=
	COMPREPLY=()
	while IFS= read -r line; do
		if [[ $line == :files ]]; then
			compopt -o default 2>/dev/null
		else
			COMPREPLY+=("${line%%$'\t'*}")
			if [[ $line == *= ]]; then compopt -o nospace 2>/dev/null; fi
		fi
	done < <("${COMP_WORDS[0]/#\~/$HOME}" completion --candidates -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$current" 2>/dev/null)
}
complete -F _bootstrap bootstrap
