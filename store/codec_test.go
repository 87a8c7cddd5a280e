package store

import (
	"math"
	"math/rand/v2"
	"reflect"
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

func sampleBlock() *block {
	return &block{
		head{"demo", []int64{5, -7, 1 << 50}, []identity{{id: 1, uuid: "u", name: "web\xff"}}},
		map[column][]cell{
			{1, "/cpu"}:    {quantize(0.5), missing, quantize(-1e300)},
			{1, "/memory"}: {quantize(1 << 53), quantize(-(1 << 53)), quantize(0.9995)},
		},
	}
}

func TestBlockSurvivesEncodingAndNoPartOfItPasses(t *testing.T) {
	c := must(newCodec())
	data := c.encode(sampleBlock())
	if got := must(c.decode(data)); !reflect.DeepEqual(got, sampleBlock()) {
		t.Errorf("got %+v, want %+v", got, sampleBlock())
	}
	for n := range data {
		if _, err := c.decode(data[:n]); err == nil {
			t.Errorf("the first %d of %d bytes decode", n, len(data))
		}
	}
}

// The fuzzer could not get past the frames' checksums, so it writes the sections.
func FuzzDecode(f *testing.F) {
	c := must(newCodec())
	record := &scanner{data: c.encode(sampleBlock())}
	f.Add(c.unpack(record).data, c.unpack(record).data, c.unpack(record).data, c.unpack(record).data)
	f.Fuzz(func(t *testing.T, head, columns, tags, plane []byte) {
		_, _ = c.decodeState(head)
		b, err := c.decode(c.pack(head, columns, tags, plane, plane, plane, plane, plane, plane, plane, plane))
		if err != nil {
			return
		}
		if again, err := c.decode(c.encode(b)); err != nil || !reflect.DeepEqual(again, b) {
			t.Errorf("%+v came back as %+v, %v", b, again, err)
		}
	})
}
