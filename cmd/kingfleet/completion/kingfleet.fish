function __kingfleet_matches
    COMP_LINE=(commandline --current-process --cut-at-cursor) kingfleet
end

complete --command kingfleet --condition 'count (__kingfleet_matches) >/dev/null' --no-files --arguments '(__kingfleet_matches)'
