package linesearch

// searchFixed takes first / (1 + decay·k) on the search that has k before it.
func searchFixed(p *Probe, first float64, o Options) {
	if t, ok := p.Try(first / (1 + o.Decay*float64(p.searchCount))); ok {
		p.Accept(t)
	}
}
