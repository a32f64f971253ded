package commands

import (
	"strings"
	"testing"
)

func TestParamIsJSONIfItParsesAndInCelsiusIfBuiltIn(t *testing.T) {
	for line, want := range map[string]string{
		"x id=000123 n=123 on=true":    `{"id":"000123","n":123,"on":true}`,
		"x big=18446744073709551617":   `{"big":18446744073709551617}`,
		`x list=[1,2] text="123" e=`:   `{"e":"","list":[1,2],"text":"123"}`,
		"x query=a=b,<c>":              `{"query":"a=b,<c>"}`,
		"x target_c=80F target_f=80":   `{"target_c":"80F","target_f":80}`,
		"shed target_c=80.6F":          `{"target_c":27}`,
		"shed target_c=27°C":           `{"target_c":27}`,
		"shed offset_c=3.6°F":          `{"offset_c":2}`,
		"shed offset_f=9 ceiling_f=86": `{"ceiling_c":30,"offset_c":5}`,
		"set_target target_f=60.8":     `{"target_c":16}`,
		"set_target target_f=89.6":     `{"target_c":32}`,
	} {
		words := strings.Fields(line)
		got, err := EncodeParams(words[0], words[1:])
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%s gave %s, %v; want %s", line, got, err, want)
		}
	}
}
