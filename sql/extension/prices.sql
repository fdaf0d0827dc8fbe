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
