"""Statistics of alpha research on bars: elastic nets, the backtest, causality cuts and the referee."""
