package store

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestQuantizeKnownValues(t *testing.T) {
	for _, c := range []struct{ in, want float64 }{
		{0, 0}, {1, 1}, {-3, -3}, {34359738369, 34359738369}, {1 << 53, 1 << 53},
		{0.1, 0.1}, {0.0123456, 0.012346}, {0.0765432, 0.07654}, {-2.5, -2.5}, {4.99999, 5}, {123456.7, 123460},
		{0.999, 0.999}, {0.99996, 0.99996}, {0.999999999, 0.9999999},
	} {
		if got := quantize(c.in).value(); got != c.want {
			t.Errorf("%v is stored as %v, want %v", c.in, got, c.want)
		}
	}
	for _, v := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if quantize(v) != missing {
			t.Errorf("%v is not stored as missing", v)
		}
	}
}

func TestQuantizeIsCloseAndSettles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 100_000 {
		v := random.NormFloat64() * math.Pow10(random.IntN(20)-10)
		if i%10 == 0 {
			v *= math.Pow10(random.IntN(560) - 280)
		}
		got := quantize(v).value()
		if math.Abs(got-v) > 1.0001e-4*math.Abs(v) {
			t.Fatalf("%v is stored as %v", v, got)
		}
		if again := quantize(got).value(); again != got {
			t.Fatalf("%v is stored as %v, and that as %v", v, got, again)
		}
	}
}

// table is a block's content.
type table struct {
	Head    head
	Columns map[column][]cell
}

func (b table) encode(c codec) []byte {
	w := blockWriter{codec: c}
	for _, name := range slices.SortedFunc(maps.Keys(b.Columns), column.compare) {
		w.add(name, "", b.Columns[name]...)
	}
	return w.finish(b.Head).data
}

func decode(c codec, data []byte) (table, error) {
	r := c.reader(data)
	b := table{r.head, map[column][]cell{}}
	for r.next() {
		b.Columns[r.column] = make([]cell, len(r.times))
		r.decode(b.Columns[r.column])
	}
	return b, r.err
}

func sampleBlock() table {
	return table{
		head{"demo", []int64{5, -7, 1 << 50}, []identity{{id: 1, uuid: "u", name: "web\xff"}}},
		map[column][]cell{
			{1, "/cpu"}:    {quantize(0.5), missing, quantize(-1e300)},
			{1, "/memory"}: {quantize(1 << 53), quantize(-(1 << 53)), quantize(0.9995)},
		},
	}
}

// wideBlock has several groups, and only even numbers in its names.
func wideBlock() table {
	b := table{head{times: make([]int64, 1000)}, map[column][]cell{}}
	for n := range 60 {
		cells := make([]cell, len(b.Head.times))
		for row := range cells {
			cells[row] = newCell(whole, int64(row%3*n<<(n/2)))
		}
		b.Columns[column{uint64(1 + n/25), fmt.Sprintf("/%03d", 2*n)}] = cells
	}
	return b
}

func TestBlockSurvivesEncodingAndNoPartOfItPasses(t *testing.T) {
	c := must(newCodec())
	for _, want := range []table{sampleBlock(), wideBlock()} {
		data := want.encode(c)
		if got := must(decode(c, data)); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		for n := len(data) - 1; n >= 0; n -= 1 + len(data)/200 {
			if c.reader(data[:n]).verify() == nil {
				t.Errorf("the first %d of %d bytes decode", n, len(data))
			}
		}
	}
}

func TestSeekFindsAnyColumnsAndNoOthers(t *testing.T) {
	c, b, random := must(newCodec()), wideBlock(), rand.New(rand.NewPCG(5, 6))
	data, cells := b.encode(c), make([]cell, len(b.Head.times))
	for range 50 {
		r := c.reader(data)
		for n := random.IntN(5); n < 130; n += 1 + random.IntN(50) {
			name := column{uint64(1 + n/50), fmt.Sprintf("/%03d", n)}
			want, exists := b.Columns[name]
			if found := r.seek(name) && r.column == name; found != exists {
				t.Fatalf("%v: found is %v", name, found)
			}
			if !exists {
				continue
			}
			if r.decode(cells); r.err != nil || !slices.Equal(cells, want) {
				t.Fatalf("%v has the wrong cells: %v", name, r.err)
			}
		}
	}
}

// The fuzzer could not get past the frames' checksums, so it writes the sections.
func FuzzDecode(f *testing.F) {
	c := must(newCodec())
	record := &sections{codec: c, source: bytes.NewReader(sampleBlock().encode(c))}
	f.Add(record.next(nil), []byte(onlyGroup), record.next(nil), record.next(nil), record.next(nil))
	f.Fuzz(func(t *testing.T, head, index, columns, tags, plane []byte) {
		data := c.pack(nil, nil, head, index, columns, tags, plane, plane, plane, plane, plane, plane, plane, plane)
		(&sections{codec: c, source: bytes.NewReader(data[1:])}).state()
		(&sections{codec: c, source: bytes.NewReader(data[1:])}).incident()
		(&trackReader{}).decodeAnswers(c.reader(data), column{1, "/cpu"})
		b, err := decode(c, data)
		if err != nil {
			return
		}
		if again, err := decode(c, b.encode(c)); err != nil || !reflect.DeepEqual(again, b) {
			t.Errorf("%+v came back as %+v, %v", b, again, err)
		}
	})
}
