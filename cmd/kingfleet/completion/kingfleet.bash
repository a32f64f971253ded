complete -o default -C kingfleet kingfleet
