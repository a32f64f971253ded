package laxjson

import (
	"strings"
	"testing"
)

func TestWhatFirmwarePrintsBecomesJSON(t *testing.T) {
	for printed, want := range map[string]string{
		"\uFEFF{\"a\":1}":        `{"a":1}`,
		"{\"a\":1}\x00\x00":      `{"a":1}`,
		"{\"a\":1}\x00\"b\":2}":  `{"a":1}`,
		"{\"a\":\"on\x00\r\n\"}": `{"a":"on\u0000\u000d\u000a"}`,
		`[nan,-NaN,inf,-Infinity,+Inf,ovf,-nan(ind),1.#QNAN]`: `[?,?,?,?,?,?,?,?]`,
		`{"a":,"b": }`:                    `{"a":?,"b":?}`,
		`{"a":"nan \" inf,}","b":nan}`:    `{"a":"nan \" inf,}","b":?}`,
		`[+1.20,007,-00.5,.5,5.,00,01e3]`: `[1.20,7,-0.5,0.5,5,0,1e3]`,
		`[{"a":True,"b":None, },]`:        `[{"a":true,"b":null}]`,
	} {
		got, valid := Mend([]byte(printed))
		if want = strings.ReplaceAll(want, "?", NoNumber); !valid || string(got) != want {
			t.Errorf("%q became %s; want %s", printed, got, want)
		}
	}
}

func TestNothingIsGuessed(t *testing.T) {
	for _, printed := range []string{``, "\x00", `{"a":1`, `{"a":"`, `{"a":24,5}`, `{"a":-}`, `{"a":.}`, `{"a":e5}`, `{"a":on}`, `{}{}`, "{\"a\":1\x002}"} {
		if got, valid := Mend([]byte(printed)); valid {
			t.Errorf("%q became %s", printed, got)
		}
	}
}
