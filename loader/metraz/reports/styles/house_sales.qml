<qgis version="3.22" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="rule0" symbol="0" label="stated area" filter="price IS NOT NULL AND usable_area_source IN ('register', 'user')"/>
      <rule key="rule1" symbol="1" label="estimated area" filter="price IS NOT NULL AND estimate_basis &lt;&gt; 'register footprint'"/>
      <rule key="rule2" symbol="2" label="weak estimate" filter="price IS NOT NULL AND estimate_basis = 'register footprint'"/>
      <rule key="rule3" symbol="3" label="no price or no area" filter="price IS NULL OR usable_area_m2 IS NULL"/>
    </rules>
    <symbols>
      <symbol name="0" type="marker">
        <layer class="SimpleMarker">
          <Option type="Map">
            <Option name="name" type="QString" value="circle"/>
            <Option name="color" type="QString" value="31,95,168,255"/>
            <Option name="outline_color" type="QString" value="255,255,255,255"/>
            <Option name="outline_width" type="QString" value="0.4"/>
            <Option name="size" type="QString" value="3.2"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="marker">
        <layer class="SimpleMarker">
          <Option type="Map">
            <Option name="name" type="QString" value="circle"/>
            <Option name="color" type="QString" value="150,190,230,255"/>
            <Option name="outline_color" type="QString" value="31,95,168,255"/>
            <Option name="outline_width" type="QString" value="0.4"/>
            <Option name="size" type="QString" value="2.8"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="marker">
        <layer class="SimpleMarker">
          <Option type="Map">
            <Option name="name" type="QString" value="circle"/>
            <Option name="color" type="QString" value="255,255,255,255"/>
            <Option name="outline_color" type="QString" value="31,95,168,255"/>
            <Option name="outline_width" type="QString" value="0.4"/>
            <Option name="size" type="QString" value="2.8"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="marker">
        <layer class="SimpleMarker">
          <Option type="Map">
            <Option name="name" type="QString" value="circle"/>
            <Option name="color" type="QString" value="154,164,175,255"/>
            <Option name="outline_color" type="QString" value="255,255,255,255"/>
            <Option name="outline_width" type="QString" value="0.4"/>
            <Option name="size" type="QString" value="2"/>
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
