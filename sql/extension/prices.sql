-- The model is plain numbers, as JSON. The schema's estimate_price() fetches it and the neighbours.
create or replace function _metraz_price(
    model text, subject float8[], neighbours float8[],
    out low float8, out estimate float8, out high float8, out base_price float8, out area_factor float8,
    out plot_factor float8, out location_factor float8, out date_factor float8, out neighbours_factor float8,
    out line_estimate float8
)
language plpython3u immutable strict parallel safe cost 100000 as $$
from metraz_core.prices import estimate_price
return estimate_price(model, subject, neighbours)
$$;

create or replace function _metraz_fit_prices(
    x float8[], y float8[], log_area float8[], log_plot float8[], years float8[], log_price float8[],
    log_area_spread float8[], out model text, out method text
)
language plpython3u immutable strict parallel safe cost 1000000 as $$
from metraz_core.price_fit import fit_prices
return fit_prices(x, y, log_area, log_plot, years, log_price, log_area_spread)
$$;

-- A connection's own memory. It saves time and changes no answer, and so is no write.
create or replace function _metraz_recall(key text) returns text
language plpython3u stable strict parallel safe as $$
from metraz_core.memory import recall
return recall(key)
$$;

create or replace function _metraz_remember(key text, answer text) returns text
language plpython3u stable strict parallel safe as $$
from metraz_core.memory import remember
return remember(key, answer)
$$;
