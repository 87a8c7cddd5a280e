package web

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"qosd/internal/advice"
)

func whatIf(p *published, values url.Values) (advice.Answer, error) {
	question, err := parseQuestion(values)
	if err != nil {
		return advice.Answer{}, err
	}
	return p.Advice.WhatIf(question)
}

func curve(p *published, values url.Values) (advice.Curve, error) {
	question, err := parseQuestion(values)
	if err != nil {
		return advice.Curve{}, err
	}
	return p.Advice.Curve(question)
}

func headroom(p *published, _ url.Values) ([]advice.Headroom, error) {
	return append([]advice.Headroom{}, p.Advice.Headroom()...), nil
}

func recommend(p *published, values url.Values) ([]advice.Recommendation, error) {
	list, err := p.Advice.Recommend(values.Get("vm"))
	return append([]advice.Recommendation{}, list...), err
}

func parseQuestion(values url.Values) (advice.Question, error) {
	q := advice.Question{Service: values.Get("service"), Set: map[string]float64{}}
	if q.Service == "" {
		return q, errNoService
	}
	var err error
	if text := values.Get("workload_factor"); values.Has("workload_factor") {
		if q.WorkloadFactor, err = strconv.ParseFloat(text, 64); err != nil || !(q.WorkloadFactor > 0) || math.IsInf(q.WorkloadFactor, 0) {
			return q, fmt.Errorf("workload_factor must be a number above zero, not %q", text)
		}
	}
	for _, setting := range values["set"] {
		// A VM's name may hold "=", and a number cannot.
		at := strings.LastIndexByte(setting, '=')
		if at < 1 {
			return q, fmt.Errorf("set must look like VM/cpu_limit=4, not %q", setting)
		}
		name, text := setting[:at], setting[at+1:]
		if q.Set[name], err = strconv.ParseFloat(text, 64); err != nil {
			return q, fmt.Errorf("%s must be a number, not %q", name, text)
		}
	}
	return q, nil
}
