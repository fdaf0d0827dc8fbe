<qgis version="3.22" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="rule0" symbol="0" label="not a house" filter="usable_area_m2 IS NULL"/>
      <rule key="rule1" symbol="1" label="under 90 m²" filter="usable_area_m2 &lt; 90"/>
      <rule key="rule2" symbol="2" label="90 to 130 m²" filter="usable_area_m2 &gt;= 90 AND usable_area_m2 &lt; 130"/>
      <rule key="rule3" symbol="3" label="130 to 200 m²" filter="usable_area_m2 &gt;= 130 AND usable_area_m2 &lt; 200"/>
      <rule key="rule4" symbol="4" label="200 m² or more" filter="usable_area_m2 &gt;= 200"/>
    </rules>
    <symbols>
      <symbol name="0" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option name="color" type="QString" value="215,218,222,255"/>
            <Option name="outline_color" type="QString" value="70,80,90,255"/>
            <Option name="outline_width" type="QString" value="0.1"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option name="color" type="QString" value="254,232,176,255"/>
            <Option name="outline_color" type="QString" value="70,80,90,255"/>
            <Option name="outline_width" type="QString" value="0.1"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option name="color" type="QString" value="253,187,110,255"/>
            <Option name="outline_color" type="QString" value="70,80,90,255"/>
            <Option name="outline_width" type="QString" value="0.1"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option name="color" type="QString" value="236,112,50,255"/>
            <Option name="outline_color" type="QString" value="70,80,90,255"/>
            <Option name="outline_width" type="QString" value="0.1"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="4" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option name="color" type="QString" value="160,45,25,255"/>
            <Option name="outline_color" type="QString" value="70,80,90,255"/>
            <Option name="outline_width" type="QString" value="0.1"/>
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
