"""The providers compared, from finished runs: the Tradeoff and Providers pages, and the baseline behind them."""
