package fleetfile

import (
	"cmp"
	"strings"
	"testing"
)

const written = `groups:
  - name: "007"
    where: attributes.model == "X200"
configurations:
  - name: quiet
    target:
      group: "007"
      except:
        device: "0017"
    priority: 10
    values:
      gain: 2.10
      led: off
    rollout:
      waves:
        - 10
`

func TestEveryLayoutOfAFileMeansTheSame(t *testing.T) {
	const (
		group = `{name: 007, where: 'attributes.model == "X200"'}`
		quiet = `{Name: quiet, Priority: "10", target: {group: 007, except: {device: 0017}}, values: {led: "off", gain: 2.10}, rollout: {waves: [10]}}`
	)
	for _, text := range []string{written, quiet + "\n---\n" + group, "- " + group + "\r\n- " + quiet, "\ufeffConfigurations: [" + quiet + "]\ngroups:\n- " + group} {
		var out strings.Builder
		file, err := Read(strings.NewReader(text))
		if err = cmp.Or(err, Write(&out, file)); err != nil || out.String() != written {
			t.Errorf("%s\nbecame\n%s%v", text, &out, err)
		}
	}
}

func TestASlipIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\ntarget:\n  all: true\n  except:\nvalues: {led: 1}": "line 4: target's except is empty",
		"name: a\nvalues: {led: 1}\npriorty: 3":                      `line 3: a configuration has no field "priorty"`,
		"groups: []\nconfigs: []":                                    `line 2: the file has no field "configs"`,
		"name: a\nwhere: ! exempt":                                   "line 2: a value begins with !",
		"name: é\nvalues: {é: 1, password: !x7 }":                    "line 2: a value begins with !",
		"groups:\n- name: a\n  where: \"pilot\" in tags":             "line 3 has a query that begins with a quote",
		"# nothing": "it holds no group or configuration",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
