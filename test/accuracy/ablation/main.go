// Command ablation measures what each model and each rule of the engine earns. It
// builds the engine once without each, and scores that on the recorded traces and the
// simulator. For a rule of the verdict it also runs the engine's tests of verdicts.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	data := flag.String("data", "", "directory whose traces/ holds a directory of traces for each set")
	only := flag.String("only", "", "run just the variants whose name matches this pattern")
	flag.Parse()
	if err := run(*data, *only); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(data, only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "ablation")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, v := range variants() {
		if !wanted.MatchString(v.name) {
			continue
		}
		overlay, err := v.overlay(".", dir)
		if err != nil {
			return err
		}
		scores, err := exec.Command("go", "run", "-overlay", overlay, "./test/accuracy/traces", "-data", data, "-only", "summary").CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", v.name, err, scores)
		}
		fmt.Printf("%s: %s", v.name, scores)
		if v.verdict {
			// A failure is the result that is looked for.
			out, _ := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-run", "Flagged|Accepted|Fault", "./internal/engine", "./internal/anomaly").Output()
			for _, failed := range regexp.MustCompile(`--- FAIL: (\S+)`).FindAllSubmatch(out, -1) {
				fmt.Printf("\tfails %s\n", failed[1])
			}
		}
	}
	return nil
}

// overlay writes the variant's source into dir, and returns the file that tells the go command to use it.
func (v variant) overlay(root, dir string) (string, error) {
	var overlay struct{ Replace map[string]string }
	if v.file != "" {
		source, err := os.ReadFile(filepath.Join(root, v.file))
		if err != nil {
			return "", err
		}
		pattern := regexp.MustCompile(v.pattern)
		if !pattern.Match(source) {
			return "", fmt.Errorf("%s: %s no longer holds %s", v.name, v.file, v.pattern)
		}
		changed := filepath.Join(dir, strings.ReplaceAll(v.file, "/", "-"))
		if err := os.WriteFile(changed, pattern.ReplaceAll(source, []byte(v.replacement)), 0o600); err != nil {
			return "", err
		}
		overlay.Replace = map[string]string{v.file: changed}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}
