#compdef kingfleet

_kingfleet() {
	local -a matches=(${(f)"$(COMP_LINE="${words[1,CURRENT]}" kingfleet)"})
	compset -P '--*='
	compadd -a matches || _files
}

# From a folder of $fpath, this file is itself the first call.
if [[ $funcstack[1] == _kingfleet ]]; then
	_kingfleet
else
	compdef _kingfleet kingfleet
fi
