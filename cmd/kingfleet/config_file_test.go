package main

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// parseServe parses serve's flags beside a configuration file.
func parseServe(t *testing.T, file string, flags ...string) (serve serveCommand, err error) {
	path := filepath.Join(t.TempDir(), "kingfleet.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KINGFLEET_CONFIG", path)
	_, err = kong.Must(&serve).Parse(flags)
	return serve, err
}

func TestFlagWinsOverVariableAndVariableOverFile(t *testing.T) {
	t.Setenv("KINGFLEET_DATA_DIR", "variable")
	t.Setenv("KINGFLEET_NODE_NAME", "variable")
	t.Setenv("KINGFLEET_PEER", "")
	c, err := parseServe(t, "data_dir: file\nnode_name: file\npeer: file\nhttp:\nmqtt: ''\n", "--data-dir", "flag")
	got := []string{c.Node.DataDir, c.Node.Cluster.Name, c.Node.Cluster.Peer, c.Node.HTTP, c.Node.MQTT}
	if want := []string{"flag", "variable", "file", "127.0.0.1:8080", ""}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestFileGivesEachKindOfValueHoweverItWasSaved(t *testing.T) {
	const clean = `# a comment
admin_token: 0123
Resend-After: 90s
allow_plaintext: yes
allow_network: [10.0.0.0/8, 192.168.0.0/16]
zookeeper:
  - a:2181
  - b:2181
unit_database: {3: "postgres://db/u?sslmode=disable"}
script_secret:
  odd: 'a;b=c\'
  number: 1.10
`
	for name, file := range map[string]string{
		"clean":         clean,
		"from Notepad":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"two documents": "---\n" + strings.Replace(clean, "zookeeper:", "---\nzookeeper:", 1) + "---\n",
	} {
		c, err := parseServe(t, file)
		got := []any{c.Node.AdminToken, c.Node.ResendAfter, c.Node.Transports.AllowPlaintext, c.Scheduler.AllowNetwork, c.Node.Cluster.ZooKeeper, c.Node.UnitDatabases, c.Scheduler.ScriptSecret}
		want := []any{
			"0123", 90 * time.Second, true,
			[]netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("192.168.0.0/16")}, "a:2181,b:2181",
			map[fleet.ScaleUnit]string{3: "postgres://db/u?sslmode=disable"}, map[string]string{"odd": `a;b=c\`, "number": "1.10"},
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v and error %v, want %v", name, got, err, want)
		}
	}
}

func TestFaultyFileIsRefusedWithItsCause(t *testing.T) {
	for file, want := range map[string]string{
		"http: :80\ndatadir: x":          `line 2: there is no setting "datadir"`,
		"\n":                             "the file is empty",
		"check: true":                    `there is no setting "check"`,
		"data_dir:\ndata-dir: b":         "line 2: data-dir is set twice",
		"script_secret: {a: b, a: c}":    `script_secret has "a" twice`,
		"http:\n  port: 80":              "line 1: http takes plain text",
		"http: [a:1, b:2]":               "line 1: http takes plain text",
		"admin_token: !x":                "put it in quotes",
		"admin_token: &x":                "put it in quotes",
		"script_secret: {a: {b: c}}":     "script_secret takes plain text",
		"data_dir=./data":                "line 1: write one setting a line",
		"resend_after: 20":               "--resend-after",
		"script_secret:\n\ta: b\nb: c\n": "line 2",
	} {
		if _, err := parseServe(t, file); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", file, err, want)
		}
	}
}

func TestManualHasEverySettingWithItsVariableKeyAndDefault(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("(?m)^\\| `--[^|]*\\|[^|]*\\|[^|]*\\|[^|]*\\|").FindAllString(string(manual), -1)
	code := func(text string) string { return strings.TrimPrefix("`"+text+"` ", "`` ") }
	for _, flag := range kong.Must(&serveCommand{}).Model.Flags {
		if slices.Contains([]string{"help", "check", "config"}, flag.Name) {
			continue
		}
		key := strings.ReplaceAll(flag.Name, "-", "_")
		if variable := "KINGFLEET_" + strings.ToUpper(key); !slices.Equal(flag.Envs, []string{variable}) {
			t.Errorf("--%s has the variables %v, want %s", flag.Name, flag.Envs, variable)
			continue
		}
		row := fmt.Sprintf("| `--%s` | `%s` | `%s` | %s|", flag.Name, flag.Envs[0], key, code(flag.Default))
		if i := slices.Index(rows, row); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		} else {
			t.Errorf("docs/configuration.md needs the row\n%s %s |", row, flag.Help)
		}
	}
	for _, row := range rows {
		t.Errorf("docs/configuration.md has a row that matches no flag:\n%s", row)
	}
}
