package sheet

import (
	"strings"
	"testing"
)

const arffHeader = `% A comment, with "one quote
@RELATION 'load test'

@Attribute 'batch size' NUMERIC % another
@attribute mode{fast, 'very slow'}
@attribute	"y\"s"	real
@DATA
`

func TestARFF(t *testing.T) {
	const want = `batch size[1.234 0 NaN] mode["very slow" "fast" ""] y"s[2 0 3]`
	const dense = "1.234,'very slow',2\n% between\n\n0, FAST ,0 % after\n?,?,3"
	for name, file := range map[string]string{
		"dense":         arffHeader + dense,
		"CRLF and mark": "\ufeff" + strings.ReplaceAll(arffHeader+dense, "\n", "\r\n"),
		"long preamble": strings.Repeat("% credit\n", 2*headLines) + arffHeader + dense,
		"white space":   arffHeader + "1.234\t\"very slow\"\t2\n0 fast 0,\n? ? 3\n",
		"sparse":        arffHeader + "{0 1.234, 1 'very slow', 2 2}\n{}\n{0 ?,1 ?,2 3} % after\n",
	} {
		check(t, name, file, want)
	}
	check(t, "declared kinds", "@attribute a {1,2}\n@attribute b {m,M}\n@attribute c string\n@attribute d date 'yyyy-MM'\n@data\n2,M,'5%\\tup',2024-01\n",
		`a["2"] b["M"] c["5%\tup"] d["2024-01"]`)
}

func TestNominalDigitsAreAlsoNumbers(t *testing.T) {
	table := mustRead(t, "@attribute a {1,2}\n@attribute b {x}\n@data\n2,x\n")
	if values, err := table.Columns[0].Numbers(); err != nil || values[0] != 2 {
		t.Errorf("got %v, %v", values, err)
	}
	if _, err := table.Columns[1].Numbers(); err == nil || !strings.HasPrefix(err.Error(), `line 4, column "b": "x" is not a number`) {
		t.Errorf("got %v", err)
	}
}

func TestARFFRefusals(t *testing.T) {
	for file, want := range map[string]string{
		"@relation r\n@attribute a real\n":              "the ARFF file has no @data line",
		"@relation r\n@data\n":                          "line 2: @data comes before any @attribute",
		"@relation r\n1,2\n":                            `line 2: "1,2" is not @relation, @attribute or @data`,
		"@attribute\n":                                  "line 1: an attribute has no name",
		"@attribute a relational\n":                     `line 1: attribute "a" has the type "relational"; use numeric, string, date or a list in braces`,
		"@attribute a {x,y\n":                           `line 1: the values of attribute "a" do not end with }`,
		"@attribute a real\n@attribute a real\n@data\n": `line 3: two columns are named "a"; rename or remove one`,
		arffHeader:                                      "the file has a header but no rows",
		arffHeader + "1,fast":                           "line 8: 2 values for 3 attributes; write one for each, with ? for a missing one",
		arffHeader + "1,5,fast,2":                       "line 8: 4 values for 3 attributes; write one for each, with ? for a missing one",
		arffHeader + "1,fas,2":                          `line 8, column "mode": "fas" is not among the values of its @attribute; correct it or add it there`,
		arffHeader + "x,fast,2":                         `line 8, column "batch size": "x" is not a number; write digits without a unit, or leave the cell empty`,
		arffHeader + "1,'very":                          `line 8: the quote that begins "'very" is never closed`,
		arffHeader + "1,fast,2,{5}":                     `line 8: "{5}" is the weight of a row, which is not supported; remove it`,
		arffHeader + "{0 1}, {5}":                       `line 8: "{5}" is the weight of a row, which is not supported; remove it`,
		arffHeader + "{0 1":                             "line 8: a sparse row does not end with }",
		arffHeader + "{3 1}":                            `line 8: "3" is not the next index of a sparse row; indexes rise from 0 to 2`,
		arffHeader + "{0 1, 0 2}":                       `line 8: "0" is not the next index of a sparse row; indexes rise from 0 to 2`,
	} {
		check(t, file, file, want)
	}
}

func FuzzReadARFF(f *testing.F) {
	f.Add(arffHeader + "1.5,'very slow',2\n{1 fast, 2 ?}\n")
	f.Fuzz(func(t *testing.T, file string) { checkSound(t, "@relation r\n"+file) })
}
