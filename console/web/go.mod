// This file keeps Go's tools out of node_modules. There is no Go code here.
module github.com/kingfleet/kingfleet/console/web
