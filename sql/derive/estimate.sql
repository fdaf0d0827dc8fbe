-- Turns to_estimate into estimated, for buildings and for sales alike. The model is called once for a batch.

truncate estimated;

insert into estimated
select e.*
from (select array_agg(row(house.*)::metraz._area_inputs) as houses from to_estimate as house group by id / 10000) as batch,
     metraz._estimate_areas(houses, null) as e;

truncate to_estimate;
analyze estimated;
