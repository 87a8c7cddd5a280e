package main

import (
	"errors"
	"fmt"
	"image/color"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"qosd/internal/fit"
)

// panel is one plot: curves over the same values of x.
type panel struct {
	title, xLabel, yLabel string
	logX                  bool
	x                     []float64
	names                 []string
	curves                [][]float64
}

func drawPlots(all []*results, dir string) error {
	var byShare, knn, probing []panel
	for _, r := range all {
		byShare = append(byShare, r.byShare())
		knn, probing = append(knn, r.byCutoff("knn", "KNN", "distance")), append(probing, r.byCutoff("probing", "Probing", "relative error"))
	}
	return errors.Join(save(filepath.Join(dir, "tables-shares.png"), byShare), save(filepath.Join(dir, "tables-cutoffs.png"), knn, probing))
}

func (r *results) byShare() panel {
	p := panel{
		title: r.title, xLabel: "rows used for training (%)", yLabel: "test RMSE of " + r.columns.Target,
		names: []string{fit.Auto, "knn", "hyboost", "probing", "tree", "analytical", bestPeer},
	}
	for _, share := range shares() {
		p.x = append(p.x, float64(share))
	}
	for _, name := range p.names {
		p.curves = append(p.curves, r.errors[name])
	}
	return p
}

func (r *results) byCutoff(name, title, meaning string) panel {
	p := panel{
		title: title + " on " + r.title, xLabel: "cut-off (" + meaning + ")", yLabel: "RMSE / analytical model's",
		logX: true, x: cutoffs(),
	}
	for i, share := range shares() {
		var curve []float64
		for _, c := range cutoffs() {
			curve = append(curve, r.errors[atCutoff(name, c)][i]/r.errors["analytical"][i])
		}
		p.names, p.curves = append(p.names, fmt.Sprint(share, "% train")), append(p.curves, curve)
	}
	return p
}

// save draws rows of panels, which all have the same curves, with one legend at the right.
func save(path string, rows ...[]panel) error {
	const width, height, legendWidth = 11 * vg.Centimeter, 8.5 * vg.Centimeter, 3 * vg.Centimeter
	image := vgimg.New(vg.Length(len(rows[0]))*width+legendWidth, vg.Length(len(rows))*height)
	tiles := draw.Tiles{Rows: len(rows), Cols: len(rows[0]), PadX: 16, PadY: 16, PadTop: 6, PadLeft: 6, PadBottom: 6, PadRight: legendWidth}
	var legend plot.Legend
	for r, row := range rows {
		for c, p := range row {
			legend = plot.NewLegend()
			drawn, err := p.plot(&legend)
			if err != nil {
				return err
			}
			drawn.Draw(tiles.At(draw.New(image), c, r))
		}
	}
	legend.Top, legend.XOffs, legend.YOffs, legend.TextStyle.Font = true, -6, -24, sans(10)
	legend.Padding = 4
	legend.Draw(draw.New(image))
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = vgimg.PngCanvas{Canvas: image}.WriteTo(file)
	return errors.Join(err, file.Close())
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func (p panel) plot(legend *plot.Legend) (*plot.Plot, error) {
	// Okabe and Ito's colours, which stay apart with any colour vision.
	colors := []color.RGBA{{0, 0, 0, 255}, {0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {130, 130, 130, 255}}
	out, grid := plot.New(), plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 230}, color.Gray{Y: 230}
	out.Add(grid)
	for i, curve := range p.curves {
		points := make(plotter.XYs, len(curve))
		for k, y := range curve {
			points[k] = plotter.XY{X: p.x[k], Y: y}
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		line.Color, line.Width, marks.Color, marks.Shape = colors[i], 1.4, colors[i], plotutil.Shape(i)
		out.Add(line, marks)
		legend.Add(p.names[i], line, marks)
	}
	var ticks plot.ConstantTicks
	for _, x := range p.x {
		ticks = append(ticks, plot.Tick{Value: x, Label: fmt.Sprint(x)})
	}
	if p.logX {
		out.X.Scale = plot.LogScale{}
	}
	out.Title.Text, out.X.Label.Text, out.Y.Label.Text = p.title, p.xLabel, p.yLabel
	out.X.Tick.Marker, out.Y.Min, out.Y.Max = ticks, 0, 1.05*out.Y.Max
	out.Title.TextStyle.Font = sans(12)
	for _, axis := range []*plot.Axis{&out.X, &out.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(10), sans(9)
	}
	return out, nil
}
