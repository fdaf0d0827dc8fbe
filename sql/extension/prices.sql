-- The model is plain numbers, as JSON. The schema's _price() fetches it and the neighbours.
create or replace function _metraz_price_of(
    model text, subject float8[], neighbours float8[],
    out low float8, out estimate float8, out high float8, out base_price float8, out factors jsonb, out line_estimate float8
)
language plpython3u immutable strict parallel safe cost 100000 as $$
from metraz_core.prices import estimate_price
return estimate_price(model, subject, neighbours)
$$;

create or replace function _metraz_fit_prices(segment text, sales float8[], out model text, out method text)
language plpython3u immutable strict parallel safe cost 1000000 as $$
from metraz_core.price_fit import fit_prices
return fit_prices(segment, sales)
$$;

create or replace function _metraz_price_index(segment text, sales float8[], periods int[])
returns table (period int, level float8, low float8, high float8)
language plpython3u immutable strict parallel safe cost 1000000 rows 20 as $$
from metraz_core.price_index import price_index
return price_index(segment, sales, periods)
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
